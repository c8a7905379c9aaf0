/* The rings as JSON and as metrics. */
#include "io/json/sections.h"
#include "model/names.h"

#define RINGS_READ_MAX 1024
#define RING_CPUS_MAX 64

static void codec_ring_cpu(struct codec *c, const char *key, struct ring_cpu *cpu)
{
	OBJECT;

	FIELD(cpu, cpu, cpu);
	FIELD(count, cpu, produced);
	FIELD(count, cpu, dropped);
	FIELD(count, cpu, overwritten);
	FIELD(count, cpu, dropped_total);
	FIELD(count, cpu, overwritten_total);
	FIELD(real, cpu, fill_pct, 2);
}

/* Of many CPUs only those that have lost something are written, to bound the frame's size. */
static void codec_losing_cpu(struct codec *c, const char *key, struct ring_cpu *cpu)
{
	if (real(cpu->dropped_total) > 0 || real(cpu->overwritten_total) > 0)
		codec_ring_cpu(c, key, cpu);
}

static void codec_ring_event(struct codec *c, const char *key, struct ring_event *event)
{
	OBJECT;

	FIELD(some_text, event, name);
	FIELD(count, event, hits);
	FIELD(count, event, dropped);
	FIELD(count, event, dropped_total);
	FIELD(count, event, longest_silence_ns);
}

static void codec_ring(struct codec *c, const char *key, struct ring *ring)
{
	OBJECT;

	FIELD(some_text, ring, id);
	FIELD(name, ring, kind, ring_kind_names);
	FIELD(some_text, ring, name);
	FIELD(id, ring, pid);
	FIELD(text, ring, comm);
	FIELD(count, ring, size);
	FIELD(bool, ring, ended);
	FIELD(count, ring, produced);
	FIELD(count, ring, delivered);
	FIELD(count, ring, dropped);
	FIELD(count, ring, pending);
	FIELD(count, ring, overwritten);
	FIELD(count, ring, dropped_total);
	FIELD(count, ring, overwritten_total);
	FIELD(count, ring, bytes);
	FIELD(real, ring, fill_pct, 2);
	FIELD(text, ring, mode);
	FIELD(text, ring, advice);
	FIELD_LIST(ring, cpus,
		   (WRITTEN_IF(ring->cpus.n <= RING_CPUS_MAX) ? codec_ring_cpu : codec_losing_cpu));
	FIELD_LIST(ring, events, codec_ring_event);
}

static void fields(struct codec o, struct frame *frame)
{
	FIELD_LIST(frame, rings, codec_ring);
	codec_require(&o, "rings", frame->rings.n <= RINGS_READ_MAX, "a list of at most 1,024");
}

static const struct metric events = { .name = "ring_events_total",
				      .help = "Events offered to trace buffers." };
static const struct metric dropped = { .name = "ring_dropped_total",
				       .help = "Events that trace buffers had no room for." };
static const struct metric overwritten = { .name = "ring_overwritten_total",
					   .help = "Events that were overwritten." };

static void metrics(struct series_set *set, const struct frame *frame)
{
	list_each(ring, &frame->rings) {
		const char *kind = name_in(ring_kind_names, ring->kind);

		series_note_named(set, &events, real(ring->produced), kind, ring->name);
		series_note_named(set, &dropped, real(ring->dropped), kind, ring->name);
		series_note_named(set, &overwritten, real(ring->overwritten), kind, ring->name);
	}
}

const struct io_section rings_io = { .fields = fields, .metrics = metrics };
