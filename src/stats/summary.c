#include "stats/summary.h"

#include "stats/shares.h"
#include "stats/verdict.h"

static void estimate_add(struct estimate *sum, double pct, const struct task *task, double seconds)
{
	double cpus = fmax(1, shares_busy(&task->pct) / 100), share = pct / 100 / cpus, widest = 0;

	for (int i = 0; i < CLASS_COUNT; i++) {
		double other =
			(i == CLASS_IDLE ? shares_busy(&task->pct) : task->pct.pct[i]) / 100 / cpus;

		widest = fmax(widest, other * (1 - other));
	}
	sum->seconds += pct / 100 * seconds;
	/* The row's margin is its widest class's; each other class gets its binomial part of that.
	 */
	if (pct > 0)
		sum->margin += pow(task->margin / 100 * seconds, 2) *
			       (widest > 0 ? fmin(1, share * (1 - share) / widest) : 1);
}

static bool same_text(const char *a, const char *b)
{
	return a && b ? !strcmp(a, b) : a == b;
}

static void add_sender(struct command_totals *totals, const struct sender *sender)
{
	list_each(known, &totals->sums.senders) {
		if (known->reason == sender->reason &&
		    same_text(known->function, sender->function)) {
			known->count += sender->count;
			return;
		}
	}
	*list_add(&totals->arena, &totals->sums.senders) =
		(struct sender){ .reason = sender->reason,
				 .function = arena_strdup(&totals->arena, sender->function),
				 .count = sender->count };
}

static void add_ring(struct command_totals *totals, const struct ring *ring)
{
	list_each(known, &totals->sums.rings) {
		if (!strcmp(known->id, ring->id)) {
			known->dropped += ring->dropped;
			return;
		}
	}
	*list_add(&totals->arena, &totals->sums.rings) =
		(struct ring){ arena_strdup(&totals->arena, ring->id),
			       arena_strdup(&totals->arena, ring->name), .kind = ring->kind,
			       .dropped = ring->dropped };
}

void summary_free(struct command_totals *totals)
{
	message_drop(totals->worst);
	span_totals_free(&totals->spans);
	arena_free(&totals->arena);
}

void summary_add(struct command_totals *totals, struct message *message)
{
	const struct frame *frame = &message->frame;
	struct summary *sums = &totals->sums;

	sums->source = frame->source;
	sums->table_full += frame->loss.table_full;
	for (int table = 0; table < TABLE_COUNT; table++)
		sums->full[table] += frame->loss.full[table];
	span_totals_add(&totals->spans, frame, NO_TIME);
	sums->spans = totals->spans.spans;
	list_each(sender, &frame->ipi.command_senders)
		add_sender(totals, sender);
	sums->senders_rest = frame->ipi.command_rest == UNKNOWN
				     ? UNKNOWN
				     : sums->senders_rest + frame->ipi.command_rest;
	list_each(ring, &frame->rings)
		if (real(ring->dropped) > 0)
			add_ring(totals, ring);
	list_each(task, &frame->tasks) {
		const double *pct = task->pct.pct;

		if (!task->command)
			continue;
		counts_add(&sums->samples, &task->samples);
		sums->tasks = count_sum(sums->tasks, task->exited);
		list_each(number, &task->cpus) {
			const struct cpu *cpu = frame_cpu(frame, *number);

			totals->unsampled |=
				!cpu || (!cpu->pct.known && cpu->unsampled != UNSAMPLED_TOO_SHORT);
			if (cpu && cpu->verdict == VERDICT_DISAGREE && task->tid != NONE &&
			    cpu->suspect_tid == task->tid) {
				message_keep(&totals->worst, message);
				totals->worst_cpu = cpu;
			}
		}
		if (!task->pct.known)
			continue;
		sums->runtime += real(task->runtime_ns) / 1e9;
		estimate_add(&sums->user, pct[CLASS_USER], task, frame->seconds);
		estimate_add(&sums->kernel, pct[CLASS_KERNEL] + pct[CLASS_SOFTIRQ], task,
			     frame->seconds);
		estimate_add(&sums->guest, pct[CLASS_GUEST], task, frame->seconds);
	}
}

static double seconds_of(struct timeval time)
{
	return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static void rule(struct summary *summary, int verdict, int cause, const char *why)
{
	summary->verdict = verdict;
	summary->cause = cause;
	summary->why = why;
}

/* getrusage's total is exact run time; only its split comes from the tick. */
static void judge(const struct command_totals *totals, struct summary *s, struct arena *arena)
{
	double sampled = s->user.seconds + s->guest.seconds + s->kernel.seconds;
	double counted = s->rusage_user + s->rusage_system, most = fmax(sampled, counted);
	double ours = 100 * s->kernel.seconds / sampled, theirs = 100 * s->rusage_system / counted;
	double margin = 100 * hypot(s->user.margin, s->kernel.margin) / most;
	double error =
		hypot(margin, wilson_margin((ours + theirs) / 200, counted * totals->tick_hz)) /
		Z_95;

	if (totals->unsampled || s->source.name == SOURCE_NONE)
		rule(s, VERDICT_UNSURE, CAUSE_FEW_SAMPLES,
		     "It ran on CPUs that were not sampled; see -S and -C");
	else if (verdict_differs(100 * sampled / most, 100 * fmin(s->runtime, most) / most,
				 margin / Z_95))
		rule(s, VERDICT_DISAGREE,
		     s->source.name == SOURCE_TICK ? CAUSE_TICK_DODGE : CAUSE_CLOCK_SYNC,
		     "Samples and run time differ: it runs in step with this source. Try -S "
		     "jitter");
	else if (s->source.name == SOURCE_TICK)
		rule(s, VERDICT_UNSURE, CAUSE_SAME_CLOCK,
		     "The tick and getrusage are one witness. Try -S jitter");
	else if (verdict_differs(100 * s->runtime / most, 100 * fmin(counted, s->runtime) / most,
				 margin / Z_95))
		rule(s, VERDICT_UNSURE, NONE,
		     "getrusage leaves out descendants that nobody waited for; believe sampling");
	else if (totals->worst)
		rule(s, VERDICT_DISAGREE, totals->worst_cpu->cause,
		     arena_strdup(arena, totals->worst_cpu->why));
	else if (verdict_differs(ours, theirs, error))
		rule(s, VERDICT_DISAGREE,
		     s->source.name == SOURCE_CLOCK ? CAUSE_CLOCK_SYNC : CAUSE_TICK_SYNC,
		     arena_printf(arena, "getrusage says %.0f%% kernel, sampling %.0f%%. %s",
				  theirs, ours,
				  s->source.name == SOURCE_CLOCK
					  ? "Runs in step with the sampling clock or the tick. Try "
					    "-S jitter"
					  : "Runs in step with the tick; believe sampling"));
	else if (!(margin <= 10))
		rule(s, VERDICT_UNSURE, CAUSE_FEW_SAMPLES,
		     "Too few samples. Run it for longer, or raise -F");
	else if (s->guest.seconds > 0.05 * sampled)
		rule(s, VERDICT_AGREE, CAUSE_GUEST, "getrusage counts the guest time as user");
	else
		rule(s, VERDICT_AGREE, NONE, NULL);
}

void summary_finish(struct command_totals *totals, const struct rusage *usage,
		    struct summary *summary, struct arena *arena)
{
	struct estimate *classes[] = { &summary->user, &summary->kernel, &summary->guest };

	*summary = totals->sums;
	summary->ipi_raised = summary->senders_rest;
	list_each(sender, &summary->senders)
		summary->ipi_raised += sender->count;
	summary->rusage_user = seconds_of(usage->ru_utime);
	summary->rusage_system = seconds_of(usage->ru_stime);
	for (size_t i = 0; i < COUNT_OF(classes); i++) {
		/* With no samples at all, Wilson's half interval is still z^2 / 2 periods. */
		classes[i]->margin =
			fmax(sqrt(classes[i]->margin), Z_95 * Z_95 / 2 / summary->source.hz);
		if (summary->source.name == SOURCE_NONE)
			*classes[i] = (struct estimate){ NAN, NAN };
	}
	if (summary->source.name == SOURCE_NONE)
		summary->runtime = NAN;
	judge(totals, summary, arena);
}
