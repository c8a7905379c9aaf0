#include "model/samples.h"

#include "model/section.h"

const char *const source_names[SOURCE_COUNT + 1] = {
	[SOURCE_JITTER] = "jitter", [SOURCE_CLOCK] = "clock", [SOURCE_TICK] = "tick",
	[SOURCE_CYCLES] = "cycles", [SOURCE_NONE] = "none",
};

const char *const verdict_names[VERDICT_COUNT + 1] = {
	[VERDICT_AGREE] = "agree",
	[VERDICT_UNSURE] = "unsure",
	[VERDICT_DISAGREE] = "disagree",
};

const char *const unsampled_names[UNSAMPLED_COUNT + 1] = {
	[UNSAMPLED_OFFLINE] = "offline",     [UNSAMPLED_ISOLATED] = "isolated",
	[UNSAMPLED_LEFT_OUT] = "left_out",   [UNSAMPLED_NO_SOURCE] = "no_source",
	[UNSAMPLED_NOHZ_FULL] = "nohz_full", [UNSAMPLED_HOTPLUG] = "hotplug",
	[UNSAMPLED_REFUSED] = "refused",     [UNSAMPLED_TOO_SHORT] = "too_short",
};

const char *const cause_names[CAUSE_COUNT + 1] = {
	[CAUSE_TICK_SYNC] = "tick_sync",
	[CAUSE_TICK_DODGE] = "tick_dodge",
	[CAUSE_CLOCK_SYNC] = "clock_sync",
	[CAUSE_SAME_CLOCK] = "same_clock",
	[CAUSE_NOHZ_FULL] = "nohz_full",
	[CAUSE_GUEST] = "guest",
	[CAUSE_STEAL] = "steal",
	[CAUSE_IRQS_OFF] = "irqs_off",
	[CAUSE_FEW_SAMPLES] = "few_samples",
	[CAUSE_MISSED] = "missed",
	[CAUSE_CONTAINER] = "container",
	[CAUSE_SHORT_TASKS] = "short_tasks",
	[CAUSE_HARD_IRQ] = "hard_irq",
};

const char *const stat_names[STAT_COLUMNS + 1] = {
	[STAT_USER] = "user",	    [STAT_NICE] = "nice",
	[STAT_SYSTEM] = "system",   [STAT_IDLE] = "idle",
	[STAT_IOWAIT] = "iowait",   [STAT_IRQ] = "irq",
	[STAT_SOFTIRQ] = "softirq", [STAT_STEAL] = "steal",
	[STAT_GUEST] = "guest",	    [STAT_GUEST_NICE] = "guest_nice",
};

const char *unsampled_in_words(int unsampled)
{
	static const char *const words[] = {
		[UNSAMPLED_OFFLINE] = "offline",
		[UNSAMPLED_ISOLATED] = "isolated; see -C",
		[UNSAMPLED_LEFT_OUT] = "left out by -C",
		[UNSAMPLED_NO_SOURCE] = "no source",
		[UNSAMPLED_NOHZ_FULL] = "nohz_full: no tick",
		[UNSAMPLED_HOTPLUG] = "just back online",
		[UNSAMPLED_REFUSED] = "perf refused it",
		[UNSAMPLED_TOO_SHORT] = "no sample yet",
	};

	return unsampled == NONE ? "" : words[unsampled];
}

void proc_stat_add(struct proc_stat *sum, const struct proc_stat *part)
{
	sum->known |= part->known;
	for (int i = 0; i < STAT_COLUMNS; i++)
		sum->column[i] += part->column[i];
}

/* As vmstat has it: shares of the columns' sum, not of wall time. Guest is inside user already. */
struct vmstat proc_stat_vmstat(const struct proc_stat *stat)
{
	const uint64_t *column = stat->column;
	double total = 0;

	for (int i = 0; i <= STAT_STEAL; i++)
		total += (double)column[i];

	double scale = stat->known && total > 0 ? 100 / total : NAN;

	return (struct vmstat){
		.us = scale * (double)(column[STAT_USER] + column[STAT_NICE]),
		.sy = scale *
		      (double)(column[STAT_SYSTEM] + column[STAT_IRQ] + column[STAT_SOFTIRQ]),
		.id = scale * (double)column[STAT_IDLE],
		.wa = scale * (double)column[STAT_IOWAIT],
		.st = scale * (double)column[STAT_STEAL],
		.hi = scale * (double)column[STAT_IRQ],
	};
}

static int by_number(const void *a, const void *b)
{
	return COMPARE(((const struct cpu *)a)->cpu, ((const struct cpu *)b)->cpu);
}

const struct cpu *frame_cpu(const struct frame *frame, int cpu)
{
	struct cpu wanted = { .cpu = cpu };

	if (!frame->cpus.n)
		return NULL;
	return bsearch(&wanted, frame->cpus.v, frame->cpus.n, sizeof(wanted), by_number);
}

double frame_cpu_hz(const struct frame *frame, const struct cpu *cpu)
{
	return cpu->hz > 0 ? cpu->hz : frame->source.hz;
}

/* The counts of a CPU's row, which add up over CPUs and over frames alike. */
static void add_counts(struct cpu *sum, const struct cpu *part)
{
	counts_add(&sum->samples, &part->samples);
	counts_add(&sum->tick, &part->tick);
	proc_stat_add(&sum->proc_stat, &part->proc_stat);
	sum->missed = count_sum(sum->missed, part->missed);
	sum->throttled = count_sum(sum->throttled, part->throttled);
	sum->busy_ns = count_sum(sum->busy_ns, part->busy_ns);
	sum->runnable_ns = count_sum(sum->runnable_ns, part->runnable_ns);
	cpu_ipi_add(&sum->ipi, &part->ipi);
}

struct cpu frame_all_cpus(const struct frame *frame)
{
	struct cpu all = frame->cpus.n ? frame->cpus.v[0] : (struct cpu){ .unsampled = NONE };
	struct average average = { 0 };
	double rates = 0, rated = 0;

	list_each(cpu, &frame->cpus) {
		rates += cpu->hz > 0 ? cpu->hz : 0;
		rated += cpu->hz > 0;
	}
	all.hz = rated > 0 ? rates / rated : NAN;
	for (size_t i = 1; i < frame->cpus.n; i++)
		add_counts(&all, &frame->cpus.v[i]);
	list_each(cpu, &frame->cpus)
		average_add(&average, &cpu->pct, cpu->margin, 1);
	all.cpu = all.verdict = all.cause = all.suspect_tid = NONE;
	all.why = NULL;
	all.online = true;
	all.pct = average_shares(&average);
	all.margin = average_margin(&average);
	/* If no CPU is sampled, the first one's reason stands for all. */
	if (all.pct.known)
		all.unsampled = NONE;
	return all;
}

/*
 * Shares are averaged over the time in which the CPU was sampled, which may be less than the sum's.
 */
static void merge_cpu(struct frame_sum *sum, const struct cpu *cpu, double seconds)
{
	bool is_new;
	struct cpu *row =
		sum_row(sum, &sum->frame.cpus, ROW_KEY("cpus", (uint64_t)cpu->cpu), &is_new);
	struct cpu before = *row;
	struct average average = { 0 };

	average_add(&average, &before.pct, before.margin, before.summed_seconds);
	average_add(&average, &cpu->pct, cpu->margin,
		    cpu->summed_seconds > 0 ? cpu->summed_seconds : seconds);
	*row = *cpu;
	row->why = sum_text(sum, before.why, cpu->why);
	row->pct = average_shares(&average);
	row->margin = average_margin(&average);
	row->summed_seconds = average.seconds;
	/* The rate is a mean over the same time as the shares. */
	if (before.hz > 0 && before.summed_seconds > 0) {
		double earlier = cpu->hz > 0 ? before.summed_seconds / average.seconds : 1;

		row->hz = earlier * before.hz + (1 - earlier) * fmax(cpu->hz, 0);
	}
	if (!is_new)
		add_counts(row, &before);
}

static void merge(struct frame_sum *sum, const struct frame *part)
{
	struct frame *total = &sum->frame;
	struct system system = part->system;
	struct source source = part->source;

	source.achieved_hz = sum_mean(sum, total->source.achieved_hz, source.achieved_hz, part);
	total->source = source;
	system.switches = sum_count(sum, total->system.switches, system.switches);
	system.forks = sum_count(sum, total->system.forks, system.forks);
	total->system = system;
	total->cost.monitor_pct =
		sum_mean(sum, total->cost.monitor_pct, part->cost.monitor_pct, part);
	total->cost.sampling_pct =
		sum_mean(sum, total->cost.sampling_pct, part->cost.sampling_pct, part);
	total->cost.hooks_pct = sum_mean(sum, total->cost.hooks_pct, part->cost.hooks_pct, part);
	total->cost.pid = part->cost.pid;
	sum_expect(sum, &total->cpus, part->cpus.n);
	list_each(cpu, &part->cpus)
		merge_cpu(sum, cpu, part->seconds);
}

static void finish(const struct frame_sum *sum, const struct frame *latest, struct frame *result,
		   struct arena *arena)
{
	/* A CPU that was plugged in later came last, and frame_cpu() needs them in order. */
	list_detach(arena, &result->cpus);
	list_sort(&result->cpus, by_number);
	list_each(cpu, &result->cpus) {
		const struct cpu *now = frame_cpu(latest, cpu->cpu);

		if (!now)
			continue;
		if (now->missed == UNKNOWN)
			cpu->missed = UNKNOWN;
		if (now->busy_ns == UNKNOWN)
			cpu->busy_ns = UNKNOWN;
		cpu->online = now->online;
		cpu->unsampled = now->unsampled;
		cpu->verdict = now->verdict;
		cpu->cause = now->cause;
		cpu->why = now->why;
		cpu->suspect_tid = now->suspect_tid;
	}
}

static void round_off(struct frame *frame, struct arena *arena)
{
	frame->source.achieved_hz = hundredths(frame->source.achieved_hz);
	frame->cost.monitor_pct = hundredths(frame->cost.monitor_pct);
	frame->cost.sampling_pct = hundredths(frame->cost.sampling_pct);
	frame->cost.hooks_pct = hundredths(frame->cost.hooks_pct);
	list_detach(arena, &frame->cpus);
	list_each(cpu, &frame->cpus) {
		shares_round(&cpu->pct, &cpu->margin);
		cpu->hz = hundredths(cpu->hz);
	}
}

const struct section samples_section = { .merge = merge, .finish = finish, .round = round_off };
