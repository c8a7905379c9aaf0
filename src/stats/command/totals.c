/*
 * A build has more tasks than a sum could keep, and the summary wants a margin for each kind of
 * time. So the command's tasks are merged as four rows, one for each kind.
 */
#include "stats/command/totals.h"

#include <assert.h>

#include "model/resources/scope.h"
#include "stats/interrupts.h"
#include "stats/shares.h"
#include "stats/wait_picture.h"

#define FUNCTIONS_LISTED 1000

/* These stand in for the rows' tids. */
enum { TIME_USER, TIME_KERNEL, TIME_GUEST, TIME_INTERRUPTS, TIME_KINDS };

static const int kind_of_class[CLASS_IDLE] = {
	[CLASS_USER] = TIME_USER,
	[CLASS_KERNEL] = TIME_KERNEL,
	[CLASS_SOFTIRQ] = TIME_KERNEL,
	[CLASS_GUEST] = TIME_GUEST,
};

/* A row's margin is its widest class's. Any other share gets its binomial part of that. */
static double margin_of_share(const struct task *task, double pct)
{
	double busy = shares_busy(&task->pct), cpus = fmax(1, busy / 100);
	double share = pct / 100 / cpus, widest = 0;

	for (int i = 0; i < CLASS_COUNT; i++) {
		double other = (i == CLASS_IDLE ? busy : task->pct.pct[i]) / 100 / cpus;

		widest = fmax(widest, other * (1 - other));
	}
	return task->margin * sqrt(widest > 0 ? CLAMP(share * (1 - share) / widest, 0, 1) : 1);
}

/* One kind of a task's time. Its exits and run time go with the first kind, to be counted once. */
static struct task time_of_kind(const struct task *task, int kind, bool irq_accounting)
{
	struct shares own = interrupts_left_out(task->pct);
	struct task row = { .tid = kind,
			    .samples.known = true,
			    .pct.known = task->pct.known,
			    .runnable_ns = UNKNOWN };

	/* Without that accounting, getrusage has softirqs in its system time too. */
	if (!irq_accounting)
		own.pct[CLASS_SOFTIRQ] = task->pct.pct[CLASS_SOFTIRQ];
	if (kind == TIME_INTERRUPTS)
		row.pct.pct[CLASS_KERNEL] = fmax(0, shares_busy(&task->pct) - shares_busy(&own));
	for (int i = 0; i < CLASS_IDLE; i++) {
		if (kind_of_class[i] != kind)
			continue;
		row.samples.n[i] = task->samples.n[i];
		row.pct.pct[i] = own.pct[i];
	}
	row.margin = margin_of_share(task, shares_busy(&row.pct));
	if (kind == TIME_USER) {
		row.exited = count_sum(task->exited, 0);
		row.runtime_ns = count_sum(task->runtime_ns, 0);
		row.runnable_ns = task->runnable_ns;
	}
	return row;
}

void command_totals_add(struct command_totals *totals, const struct frame *frame)
{
	struct arena arena = { 0 };
	struct frame part = { .seconds = frame->seconds,
			      .source = frame->source,
			      .loss = frame->loss,
			      .spans = frame->spans,
			      .functions = frame->functions,
			      .ended = frame->ended,
			      .waits = frame->waits,
			      .noise = frame->noise,
			      .disk_io = frame->disk_io,
			      .network = frame->network,
			      .memory_use = frame->memory_use,
			      .ipi.senders_rest = frame->ipi.command_rest };

	scope_narrow(&(struct process_scope){ NO_SUBJECT, .only_followed = true }, &part, &arena);
	part.disk_io.rest.all = part.disk_io.rest.followed;
	part.network.rest.all = part.network.rest.followed;
	if (totals->keeps_tree)
		part.stacks = frame->stacks;
	list_each(cpu, &frame->cpus)
		if (frame->settings.budget > 0 && cpu->hz > 0)
			totals->longest_period = fmax(totals->longest_period, 1 / cpu->hz);
	totals->doubts.irq_accounting = frame->system.irq_accounting;
	program_sums_add(&totals->programs, frame);
	stack_tally_add(&totals->stacks, &frame->stacks);
	list_each(task, &frame->tasks) {
		if (!task->command)
			continue;
		command_doubts_note(&totals->doubts, frame, task);
		for (int kind = 0; kind < TIME_KINDS; kind++)
			*list_add(&arena, &part.tasks) =
				time_of_kind(task, kind, frame->system.irq_accounting);
	}
	list_each(sender, &frame->ipi.command_senders)
		*list_add(&arena, &part.ipi.senders) =
			(struct sender){ .reason = sender->reason,
					 .function = sender->function,
					 .count = sender->count };
	list_each(ring, &frame->rings)
		if (real(ring->dropped) > 0)
			*list_add(&arena, &part.rings) = (struct ring){ .id = ring->id,
									.name = ring->name,
									.kind = ring->kind,
									.dropped = ring->dropped };
	frame_merge(&totals->sum, &part);
	frame_sum_thin(&totals->sum,
		       &(struct thinning){ .latest = &part, .tasks_max = TIME_KINDS });
	arena_free(&arena);
}

void command_totals_free(struct command_totals *totals)
{
	frame_sum_clear(&totals->sum);
	stack_tally_free(&totals->stacks);
	program_sums_free(&totals->programs);
}

static double seconds_of(struct timeval time)
{
	return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

/* From the rows' shares of the whole run to seconds. */
static void take_times(struct summary *summary, const struct frame *whole, double period)
{
	struct estimate *estimates[TIME_KINDS] = { [TIME_USER] = &summary->user,
						   [TIME_KERNEL] = &summary->kernel,
						   [TIME_GUEST] = &summary->guest,
						   [TIME_INTERRUPTS] = &summary->interrupts };

	list_each(row, &whole->tasks) {
		assert(row->tid >= 0 && row->tid < TIME_KINDS);
		counts_add(&summary->samples, &row->samples);
		summary->tasks += row->exited;
		summary->runtime += (double)row->runtime_ns / 1e9;
		if (row->pct.known)
			*estimates[row->tid] = (struct estimate){
				.seconds = shares_busy(&row->pct) / 100 * whole->seconds,
				.margin = row->margin / 100 * whole->seconds,
			};
	}
	for (int kind = 0; kind < TIME_KINDS; kind++) {
		/* With no samples at all, Wilson's half interval is still z^2 / 2 periods. */
		estimates[kind]->margin = fmax(estimates[kind]->margin, Z_95 * Z_95 / 2 * period);
		if (whole->source.name == SOURCE_NONE)
			*estimates[kind] = (struct estimate){ NAN, NAN };
	}
}

/* No part of the run time can be below 0, or above the whole. */
static void bound_margins(struct summary *summary)
{
	struct estimate *parts[] = { &summary->user, &summary->kernel, &summary->guest,
				     &summary->interrupts };

	for (size_t i = 0; i < COUNT_OF(parts) && summary->runtime > 0; i++)
		parts[i]->margin =
			fmin(parts[i]->margin,
			     fmax(parts[i]->seconds, summary->runtime - parts[i]->seconds));
}

/* The run time that no sample could meet may be of any kind. */
static void allow_for_unsampled(struct summary *summary)
{
	double unsampled = summary->runtime - summary->user.seconds - summary->kernel.seconds -
			   summary->guest.seconds;

	summary->user.margin += fmax(0, unsampled);
	summary->kernel.margin += fmax(0, unsampled);
}

/* Without waits, the first two terms are what the scheduler counts in any case. */
static void take_wall(const struct command_totals *totals, struct summary *summary,
		      const struct frame *whole, struct arena *arena)
{
	struct wait_picture picture =
		wait_picture_of(whole, (struct wait_scope){ NO_SUBJECT }, arena);
	uint64_t runnable = UNKNOWN;

	summary->waits = whole->waits;
	summary->switches_unseen = whole->waits.known ? whole->loss.switches_unseen : UNKNOWN;
	for (int state = 0; state < STATE_COUNT; state++)
		summary->wall[state] =
			whole->waits.known ? (double)picture.total.ns[state] / 1e9 : NAN;
	if (whole->waits.known)
		return;
	list_each(row, &whole->tasks)
		runnable = count_sum(runnable, row->runnable_ns);
	summary->wall[STATE_RUNNABLE] = real(runnable) / 1e9;
	summary->wall[STATE_RUNNING] = isnan(summary->runtime)
					       ? summary->rusage_user + summary->rusage_system
					       : summary->runtime;
}

struct summary command_totals_finish(const struct command_totals *totals,
				     const struct rusage *usage, struct arena *arena)
{
	const struct frame *sum = &totals->sum.frame;
	struct frame whole = frame_sum_result(&totals->sum, sum, arena);
	struct summary summary = {
		.source = { .name = whole.source.name, .hz = whole.source.hz, .achieved_hz = NAN },
		.rusage_user = seconds_of(usage->ru_utime),
		.rusage_system = seconds_of(usage->ru_stime),
		.recursion = whole.loss.recursion,
		.table_full = whole.loss.table_full,
		.senders = sum->ipi.senders, /* without the cap of a frame */
		.senders_rest = sum->ipi.senders_rest,
		.ipi_raised = sum->ipi.senders_rest,
		.rings = whole.rings,
		.spans = whole.spans,
		.noise = whole.noise,
		.disk_io = whole.disk_io,
		.network = whole.network,
		.memory_use = whole.memory_use,
		.processes = whole.ended,
		.stacks = totals->stacks.counts,
		.trees = sum->stacks,
	};

	summary.processes.longest.unknown = !whole.ended.known;
	memcpy(summary.full, whole.loss.full, sizeof(summary.full));
	list_each(sender, &summary.senders)
		summary.ipi_raised = count_sum_strict(summary.ipi_raised, sender->count);

	struct weight rest =
		functions_hottest(&sum->functions, FUNCTIONS_LISTED, &summary.functions, arena);

	summary.functions_rest = rest.count;
	summary.functions_rest_ns = rest.ns;
	take_times(&summary, &whole, fmax(totals->longest_period, 1.0 / whole.source.hz));
	if (totals->doubts.runtime_unknown)
		summary.runtime = NAN;
	take_wall(totals, &summary, &whole, arena);
	program_sums_finish(&totals->programs, whole.seconds, &summary, arena);
	if (totals->doubts.runtime_unknown && totals->doubts.unsampled) {
		summary.mean_cpus = hundredths(summary.wall[STATE_RUNNING] / whole.seconds);
		summary.programs = (program_list){ .unknown = true };
	}
	command_judge(&totals->doubts, whole.seconds, &summary, arena);
	bound_margins(&summary);
	if (totals->doubts.unsampled)
		allow_for_unsampled(&summary);
	return summary;
}
