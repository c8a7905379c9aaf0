#include "model/rings.h"

#include "base/text.h"
#include "model/section.h"

#define GONE_ROWS_KEPT 4096 /* in a sum: those of rings that have gone, with their parts */

const char *const ring_kind_names[RING_KINDS + 1] = {
	[RING_OWN] = "own",
	[RING_PERF] = "perf",
	[RING_FTRACE] = "ftrace",
	[RING_BPF] = "bpf",
};

static struct row_key ring_key(const struct ring *ring)
{
	return ROW_KEY("rings", text_hash(ring->id));
}

static struct row_key cpu_key(const struct ring *ring, const struct ring_cpu *cpu)
{
	return ROW_KEY("ring cpus", text_hash(ring->id), (uint64_t)cpu->cpu);
}

static struct row_key event_key(const struct ring *ring, const struct ring_event *event)
{
	return ROW_KEY("ring events", text_hash(ring->id), text_hash(event->name));
}

static void merge_cpu(struct frame_sum *sum, struct ring *ring, const struct ring_cpu *cpu)
{
	bool is_new;
	struct ring_cpu *row = sum_row(sum, &ring->cpus, cpu_key(ring, cpu), &is_new);
	struct ring_cpu before = *row;

	*row = *cpu;
	if (is_new)
		return;
	row->produced = count_sum(before.produced, cpu->produced);
	row->dropped = count_sum(before.dropped, cpu->dropped);
	row->overwritten = count_sum(before.overwritten, cpu->overwritten);
}

static void merge_event(struct frame_sum *sum, struct ring *ring, const struct ring_event *event)
{
	bool is_new;
	struct ring_event *row = sum_row(sum, &ring->events, event_key(ring, event), &is_new);
	struct ring_event before = *row;

	*row = *event;
	row->name = sum_text(sum, before.name, event->name);
	if (is_new)
		return;
	row->hits = count_sum(before.hits, event->hits);
	row->dropped = count_sum(before.dropped, event->dropped);
}

/* What is no count of this frame, such as the fill and the totals, is the part's. */
static void merge_ring(struct frame_sum *sum, const struct ring *ring)
{
	bool is_new;
	struct ring *row = sum_row(sum, &sum->frame.rings, ring_key(ring), &is_new);
	struct ring before = *row;

	*row = *ring;
	row->id = sum_text(sum, before.id, ring->id);
	row->name = sum_text(sum, before.name, ring->name);
	row->comm = sum_text(sum, before.comm, ring->comm);
	row->mode = sum_text(sum, before.mode, ring->mode);
	row->advice = sum_text(sum, before.advice, ring->advice);
	row->cpus = before.cpus;
	row->events = before.events;
	list_each(cpu, &ring->cpus)
		merge_cpu(sum, row, cpu);
	list_each(event, &ring->events)
		merge_event(sum, row, event);
	row->cpus.unknown = ring->cpus.unknown && !row->cpus.n;
	row->events.unknown = ring->events.unknown && !row->events.n;
	if (is_new)
		return;
	row->produced = count_sum(before.produced, ring->produced);
	row->delivered = count_sum(before.delivered, ring->delivered);
	row->dropped = count_sum(before.dropped, ring->dropped);
	row->overwritten = count_sum(before.overwritten, ring->overwritten);
	row->bytes = count_sum(before.bytes, ring->bytes);
}

static void merge(struct frame_sum *sum, const struct frame *part)
{
	list_each(ring, &part->rings)
		merge_ring(sum, ring);
}

/* A ring as it is `now`, with the summed counts in place of its own. */
static struct ring with_sums(const struct frame_sum *sum, const struct ring *total,
			     const struct ring *now, struct arena *arena)
{
	struct ring ring = *now;

	ring.produced = total->produced;
	ring.delivered = total->delivered;
	ring.dropped = total->dropped;
	ring.overwritten = total->overwritten;
	ring.bytes = total->bytes;
	list_detach(arena, &ring.cpus);
	list_each(cpu, &ring.cpus) {
		const struct ring_cpu *row = sum_find(sum, &total->cpus, cpu_key(now, cpu));

		cpu->produced = row ? row->produced : UNKNOWN;
		cpu->dropped = row ? row->dropped : UNKNOWN;
		cpu->overwritten = row ? row->overwritten : UNKNOWN;
	}
	list_detach(arena, &ring.events);
	list_each(event, &ring.events) {
		const struct ring_event *row = sum_find(sum, &total->events, event_key(now, event));

		event->hits = row ? row->hits : UNKNOWN;
		event->dropped = row ? row->dropped : UNKNOWN;
	}
	return ring;
}

/* Only the rings that are still there, in the order of the latest frame: ours comes first. */
static void finish(const struct frame_sum *sum, const struct frame *latest, struct frame *result,
		   struct arena *arena)
{
	/* A paused screen's frame can be older than the sum. */
	static const struct ring unsummed = { .produced = UNKNOWN,
					      .delivered = UNKNOWN,
					      .dropped = UNKNOWN,
					      .overwritten = UNKNOWN,
					      .bytes = UNKNOWN };
	ring_list rings = { 0 };

	list_each(ring, &latest->rings) {
		const struct ring *total = sum_find(sum, &sum->frame.rings, ring_key(ring));

		*list_add(arena, &rings) = with_sums(sum, total ? total : &unsummed, ring, arena);
	}
	result->rings = rings;
}

static size_t rows_in(const ring_list *rings)
{
	size_t rows = 0;

	list_each(ring, rings)
		rows += 1 + ring->cpus.n + ring->events.n;
	return rows;
}

/* Rings come and go with their programs, so a long sum forgets those that have gone. */
static bool thin(struct frame_sum *sum, const struct thinning *thinning)
{
	if (rows_in(&sum->frame.rings) <= 2 * rows_in(&thinning->latest->rings) + GONE_ROWS_KEPT)
		return false;
	finish(sum, thinning->latest, &sum->frame, &sum->arena);
	return true;
}

static void round_off(struct frame *frame, struct arena *arena)
{
	list_detach(arena, &frame->rings);
	list_each(ring, &frame->rings)
		ring->fill_pct = hundredths(ring->fill_pct);
}

const struct section rings_section = {
	.merge = merge,
	.thin = thin,
	.finish = finish,
	.round = round_off,
};
