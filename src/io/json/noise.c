/* The noise as JSON and as metrics. */
#include "io/json/sections.h"

static void codec_cause(struct codec o, struct noise_cause *cause)
{
	FIELD(name, cause, kind, noise_kind_names);
	FIELD(some_text, cause, name);
	if (WRITTEN_IF(cause->kind == NOISE_IRQ))
		FIELD(id, cause, irq);
	if (WRITTEN_IF(cause->kind == NOISE_IPI))
		FIELD(name, cause, reason, reason_names);
	if (WRITTEN_IF(cause->kind == NOISE_TASK)) {
		FIELD(id, cause, pid);
		FIELD(id, cause, tid);
	}
	if (WRITTEN_IF(cause->own))
		FIELD(bool, cause, own);
}

/* As the buckets of any histogram, and only those that have something. */
static void codec_octaves(struct codec *c, const char *key, uint64_t *octaves)
{
	struct bucket filled[NOISE_OCTAVES];
	LIST(struct bucket) buckets = { filled };

	for (int octave = 0; !c->in && octave < NOISE_OCTAVES; octave++) {
		filled[buckets.n] = noise_octave(octave);
		filled[buckets.n].count = octaves[octave];
		buckets.n += octaves[octave] > 0;
	}
	CODEC_LIST(c, key, &buckets, codec_bucket);
	for (size_t i = 0; c->in && i < buckets.n; i++)
		octaves[noise_octave_of(buckets.v[i].low)] += buckets.v[i].count;
}

static void codec_amounts(struct codec o, struct noise_row *row)
{
	codec_cause(o, &row->cause);
	FIELD(count, row, count);
	FIELD(amount, row, ns);
	if (WRITTEN_IF(row->idle_ns))
		FIELD(amount, row, idle_ns);
	codec_require(&o, "idle_ns", row->idle_ns <= row->ns, "at most ns");
	FIELD(count, row, max_ns);
	codec_octaves(&o, "buckets", row->octaves);
}

static void codec_cpu_row(struct codec *c, const char *key, struct noise_row *row)
{
	OBJECT;

	FIELD(some_cpu, row, cpu);
	codec_amounts(o, row);
	if (o.in)
		row->victim = (struct thread){ NONE, NONE };
}

static void codec_victim(struct codec o, struct thread *victim, bool *followed)
{
	codec_thread(codec_object(&o, "victim", NULL), victim);
	if (WRITTEN_IF(*followed))
		codec_bool(&o, "followed", followed);
}

static void codec_victim_row(struct codec *c, const char *key, struct noise_row *row)
{
	OBJECT;

	codec_victim(o, &row->victim, &row->followed);
	codec_amounts(o, row);
	if (o.in)
		row->cpu = NONE;
}

static void codec_step(struct codec *c, const char *key, struct noise_step *step)
{
	OBJECT;

	codec_cause(o, &step->cause);
	FIELD(amount, step, ns);
}

static void codec_disturbance(struct codec *c, const char *key, struct disturbance *disturbance)
{
	OBJECT;

	FIELD(some_cpu, disturbance, cpu);
	codec_victim(o, &disturbance->victim, &disturbance->followed);
	FIELD(instant, disturbance, start_ns);
	FIELD(amount, disturbance, ns);
	FIELD_LIST(disturbance, steps, codec_step);
	codec_require(&o, "steps", disturbance->steps.n <= NOISE_STEPS, "at most 8 long");
	if (o.in)
		disturbance->steps.unknown = false;
}

/* While it is not measured, the first two fields are null and the others left out. */
void codec_noise(struct codec o, struct noise *noise)
{
	struct noise unknown = { .rows.unknown = true };

	if (!o.in && !noise->known)
		noise = &unknown;
	CODEC_LIST(&o, "noise", &noise->rows, codec_cpu_row);
	if (!WRITTEN_IF(noise->known)) {
		codec_count(&o, "noise_rest", &(uint64_t){ UNKNOWN });
	} else {
		codec_amount(&o, "noise_rest", &noise->rest_ns);
		CODEC_LIST(&o, "noise_victims", &noise->victims, codec_victim_row);
		codec_amount(&o, "noise_victims_rest", &noise->victims_rest_ns);
		codec_bool(&o, "noise_narrowed", &noise->narrowed);
		CODEC_LIST(&o, "noise_worst", &noise->worst, codec_disturbance);
		codec_amount(&o, "noise_unseen", &noise->unseen);
		codec_amount(&o, "noise_unfollowed", &noise->unfollowed);
	}
	if (o.in && noise->rows.unknown) {
		*noise = (struct noise){ 0 };
	} else if (o.in) {
		noise->known = true;
		noise->victims.unknown = noise->worst.unknown = false;
	}
}

static void fields(struct codec o, struct frame *frame)
{
	codec_noise(o, &frame->noise);
}

static const struct metric seconds = { .name = "noise_seconds_total",
				       .help = "Time that a CPU spent on interrupts, softirqs, "
					       "work items and rival tasks, or was stolen." };
static const struct metric events = { .name = "noise_events_total",
				      .help = "How many times that was." };

static void note(struct series_set *set, int cpu, int kind, uint64_t ns, uint64_t count)
{
	series_note(set, &seconds, (double)ns / 1e9, "cpu=\"%d\",kind=\"%s\"", cpu,
		    noise_kind_names[kind]);
	series_note(set, &events, real(count), "cpu=\"%d\",kind=\"%s\"", cpu,
		    noise_kind_names[kind]);
}

/* A series starts at 0, so that a rate shows its first event. Not every kernel can tell of NMIs. */
static void metrics(struct series_set *set, const struct frame *frame)
{
	if (!frame->noise.known)
		return;
	list_each(cpu, &frame->cpus) {
		for (int kind = 0; cpu->online && kind < NOISE_STEAL; kind++)
			if (kind != NOISE_NMI)
				note(set, cpu->cpu, kind, 0, 0);
		if (cpu->proc_stat.known)
			note(set, cpu->cpu, NOISE_STEAL, 0, UNKNOWN);
	}
	list_each(row, &frame->noise.rows)
		if (row->cause.kind != NONE)
			note(set, row->cpu, row->cause.kind, row->ns, row->count);
}

const struct io_section noise_io = { .fields = fields, .metrics = metrics };
