#include "feed/triggers/gauge.h"

#include "base/parse.h"
#include "stats/shares.h"
#include "stats/why/diagnose.h"

#define NO_GAUGE ((struct gauge){ .value = NAN, .cpu = NONE })

static struct gauge gauge_of(double value, int cpu, const char *who)
{
	struct gauge gauge = { .value = value, .cpu = cpu };

	text_copy(gauge.who, sizeof(gauge.who), who ? who : "");
	return gauge;
}

/* By how much it is past the limit, at the least. */
static double excess(const struct gauge *gauge, const struct condition *condition)
{
	return (gauge->value - condition->limit) * (condition->below ? -1 : 1) - gauge->margin;
}

bool gauge_meets(const struct gauge *gauge, const struct condition *condition)
{
	return excess(gauge, condition) > 0;
}

/* A change of settings can end a frame at once, and a few events in that are no high rate. */
static double per_second(double amount, const struct frame *frame)
{
	return amount / fmax(frame->seconds, DELAY_MIN);
}

/* In percent, by the CPU's number. The caller frees it. */
static double *noise_by_cpu(const struct frame *frame)
{
	int count = frame->cpus.n ? frame->cpus.v[frame->cpus.n - 1].cpu + 1 : 0;
	double *lost = xcalloc((size_t)count, sizeof(*lost));

	list_each(row, &frame->noise.rows)
		if (row->cpu >= 0 && row->cpu < count)
			lost[row->cpu] += per_second((double)row->ns / 1e7, frame);
	return lost;
}

/*
 * A CPU's own margin is its widest class's, and grows when the load changes within the frame, as it
 * does at a fault. So it is only the upper limit of what this share's own samples allow, unless a
 * budget has given them unlike weights.
 */
static double margin_of(double pct, const struct cpu *cpu)
{
	double samples = (double)counts_total(&cpu->samples);

	return samples > 0 ? fmin(cpu->margin, wilson_reach(pct / 100, samples)) : cpu->margin;
}

static struct gauge of_cpu(int kind, const struct cpu *cpu, const struct frame *frame,
			   const double *noise)
{
	struct split split = shares_split(&cpu->pct);
	struct gauge gauge = { .cpu = cpu->cpu };

	if (kind == WATCH_IPI) {
		gauge.value = per_second(real(cpu->ipi.all.entry), frame);
	} else if (kind == WATCH_NOISE) {
		gauge.value = noise ? noise[cpu->cpu] : NAN;
	} else {
		gauge.value = (kind == WATCH_KERN ? 0 : split.pct[SPLIT_USER]) +
			      (kind == WATCH_USER ? 0 : split.pct[SPLIT_KERNEL]);
		gauge.margin =
			frame->settings.budget > 0 ? cpu->margin : margin_of(gauge.value, cpu);
	}
	return gauge;
}

static struct gauge of_cpus(const struct condition *condition, const struct frame *frame)
{
	double *noise =
		condition->kind == WATCH_NOISE && frame->noise.known ? noise_by_cpu(frame) : NULL;
	struct gauge best = NO_GAUGE;

	list_each(cpu, &frame->cpus) {
		if (!cpu->online || (condition->cpu != NONE && cpu->cpu != condition->cpu))
			continue;

		struct gauge gauge = of_cpu(condition->kind, cpu, frame, noise);

		if (isnan(excess(&best, condition)) ||
		    excess(&gauge, condition) > excess(&best, condition))
			best = gauge;
	}
	free(noise);
	return best;
}

static struct gauge of_isolated(const struct frame *frame)
{
	const sender_list *hits = &frame->ipi.isolated_hits;
	double count = (double)hits->n + (double)count_sum(frame->ipi.isolated_hits_rest, 0);

	if (hits->unknown)
		return NO_GAUGE;
	return gauge_of(per_second(count, frame), hits->n ? hits->v->to : NONE,
			hits->n ? hits->v->comm : NULL);
}

static struct gauge of_drops(const struct frame *frame)
{
	double sum = frame->rings.unknown ? NAN : 0, most = 0;
	const char *worst = NULL;

	list_each(ring, &frame->rings) {
		sum += fmax(0, real(ring->dropped));
		worst = real(ring->dropped) > most ? ring->name : worst;
		most = fmax(most, real(ring->dropped));
	}
	return gauge_of(per_second(sum, frame), NONE, worst);
}

static struct gauge of_verdicts(const struct frame *frame)
{
	struct gauge gauge = NO_GAUGE;

	list_each(cpu, &frame->cpus) {
		if (cpu->verdict == NONE)
			continue;
		gauge.value = fmax(0, gauge.value) + (cpu->verdict == VERDICT_DISAGREE);
		if (cpu->verdict == VERDICT_DISAGREE && gauge.cpu == NONE)
			gauge.cpu = cpu->cpu;
	}
	return gauge;
}

/* The kernel keeps only the start of a long name. Run time is exact, and has no margin. */
static struct gauge of_tasks(const char *name, const struct frame *frame)
{
	struct gauge gauge = { .cpu = NONE };

	if (frame->tasks.unknown || frame->source.name == SOURCE_NONE)
		return NO_GAUGE;
	list_each(task, &frame->tasks) {
		if (strncasecmp(task->comm, name, COMM_SIZE - 1) != 0 &&
		    strncasecmp(task->process, name, COMM_SIZE - 1) != 0)
			continue;
		gauge.value += per_second(100 * fmax(0, task_seconds(task, frame->seconds)), frame);
		if (task->runtime_ns == UNKNOWN)
			gauge.margin = hypot(gauge.margin, fmax(0, task->margin));
	}
	return gauge;
}

static void take_longer(struct gauge *gauge, uint64_t ns, const char *who)
{
	if (real(ns) / 1e9 > gauge->value)
		*gauge = gauge_of(real(ns) / 1e9, NONE, who);
}

/* A call that is still open counts by its age, or one that hangs would never be seen. */
static struct gauge of_spans(const struct condition *condition, const struct frame *frame)
{
	struct gauge gauge = NO_GAUGE;

	list_each(span, &frame->spans) {
		if (span->kind == SPAN_COUNT || span->count == UNKNOWN ||
		    !condition_names_span(condition, span->name))
			continue;
		gauge.value = fmax(0, gauge.value);
		take_longer(&gauge, span->ns.max, span->slowest.n ? span->slowest.v->comm : NULL);
		if (real(span->in_flight) > 0)
			take_longer(&gauge, span->oldest.max_ns, span->oldest.comm);
	}
	return gauge;
}

/*
 * An ordinary sleep is no fault, however long it is. In a recording that lacks the longest runnable
 * stretch, the delays after wake-ups come nearest to it.
 */
static struct gauge of_waits(const struct frame *frame)
{
	const struct waits *waits = &frame->waits;
	struct gauge gauge = { .cpu = NONE };

	if (!waits->known)
		return NO_GAUGE;
	list_each(wait, &waits->rows)
		if (!wait_is_sleep(wait))
			take_longer(&gauge, wait->max_ns, wait->thread.comm);
	take_longer(&gauge, waits->longest_runnable.ns, waits->longest_runnable.thread.comm);
	if (waits->delays.known)
		take_longer(&gauge, waits->delays.ns.max, waits->delays.worst.comm);
	return gauge;
}

/* The slowest request of any. */
static struct gauge of_disks(const struct disk_io *io)
{
	struct gauge gauge = { .cpu = NONE };

	if (!io->known)
		return NO_GAUGE;
	list_each(disk, &io->disks)
		take_longer(&gauge, disk->ns.max, disk->name);
	return gauge;
}

/* Of the processes that pass the filters, with the name of the one that has most of it. */
static struct gauge of_connections(int kind, const struct frame *frame)
{
	double sum = 0, most = 0;
	const char *heaviest = NULL;

	list_each(connection, &frame->network.connections) {
		double amount = real(kind == WATCH_NET ? connection_bytes(connection)
						       : connection->retransmits);

		sum += amount;
		heaviest = amount > most ? connection->process.comm : heaviest;
		most = fmax(most, amount);
	}
	return frame->network.known ? gauge_of(per_second(sum, frame), NONE, heaviest) : NO_GAUGE;
}

static struct gauge of_growers(const struct frame *frame)
{
	struct gauge gauge = frame->memory_use.known ? gauge_of(0, NONE, NULL) : NO_GAUGE;

	list_each(grower, &frame->memory_use.growers)
		if (per_second((double)grower->growth_bytes, frame) > gauge.value)
			gauge = gauge_of(per_second((double)grower->growth_bytes, frame), NONE,
					 grower->process.comm);
	return gauge;
}

static struct gauge of_kills(const struct frame *frame)
{
	const struct memory_use *use = &frame->memory_use;

	if (!use->known || use->kills.unknown)
		return NO_GAUGE;
	return gauge_of(per_second((double)use->kills.n, frame), NONE,
			use->kills.n ? use->kills.v->process.comm : NULL);
}

static struct gauge of_pressure(int resource, const struct frame *frame)
{
	struct gauge gauge = NO_GAUGE;

	for (int of = 0; of < PRESSURES; of++) {
		double pct = per_second(real(frame->pressure.of[of].some_ns) / 1e7, frame);

		if (frame->pressure.of[of].known && (resource == NONE || resource == of) &&
		    !(pct <= gauge.value))
			gauge = gauge_of(pct, NONE, pressure_names[of]);
	}
	return gauge;
}

/* A frame that was ended early is too short to show what is notable. */
struct gauge gauge_of_findings(const struct condition *condition, const struct frame *frame,
			       const struct task_filter *filter)
{
	struct gauge gauge = gauge_of(0, NONE, NULL);
	struct arena arena = { 0 };

	if (frame->partial)
		return NO_GAUGE;

	finding_list findings = diagnose_frame(frame, filter, &arena);

	list_keep(finding, &findings,
		  condition->finding == NONE || finding->kind == condition->finding);
	if (findings.n) {
		const char *culprit = findings.v->culprit.name;

		gauge.value = findings.v->seconds;
		text_append(gauge.who, sizeof(gauge.who), "%s%s(%s)", culprit ? culprit : "",
			    culprit ? " " : "", finding_names[findings.v->kind]);
	}
	arena_free(&arena);
	return gauge;
}

struct gauge gauge_read(const struct condition *condition, const struct frame *frame)
{
	switch (condition->kind) {
	case WATCH_ISOLATED:
		return of_isolated(frame);
	case WATCH_DROPS:
		return of_drops(frame);
	case WATCH_DISAGREE:
		return of_verdicts(frame);
	case WATCH_TASK:
		return of_tasks(condition->name, frame);
	case WATCH_SPAN:
		return of_spans(condition, frame);
	case WATCH_WAIT:
		return of_waits(frame);
	case WATCH_DISK:
		return of_disks(&frame->disk_io);
	case WATCH_NET:
	case WATCH_RETRANSMITS:
		return of_connections(condition->kind, frame);
	case WATCH_GROWTH:
		return of_growers(frame);
	case WATCH_OOM:
		return of_kills(frame);
	case WATCH_FINDING:
		return gauge_of_findings(condition, frame, NULL);
	case WATCH_PRESSURE:
		return of_pressure(condition->resource, frame);
	default:
		return of_cpus(condition, frame);
	}
}
