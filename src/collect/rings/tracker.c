#include "collect/rings/tracker.h"

#include "base/map.h"
#include "base/text.h"

#define ENDED_KEPT 16
#define RINGS_MAX 256
#define EVENTS_MAX 256

/* `last` is as the latest scan read it, and `change` what has been added since the last frame. */
struct part {
	int cpu, event; /* `event` is an index, or NONE */
	bool present;
	uint64_t size, used, hits;
	struct ring_counters last, change;
};

struct followed_event {
	char name[48];
	uint64_t hits, hits_in_scan, last_hit_ns, longest_silence_ns;
};

/*
 * A ring that is followed from scan to scan. It outlives its end, so that its totals can be read.
 */
struct tracked_ring {
	int kind, pid;
	char id[288], name[256], comm[COMM_SIZE], mode[64];
	bool reader_stopped, seen, ended;
	uint64_t ended_ns;
	struct map parts;
	LIST(struct followed_event) events;
};

struct ring_tracker {
	LIST(struct tracked_ring) rings;
	size_t recent; /* readings come ring by ring */
	bool settled;  /* after the first scan, all that a new ring has counted is news */
};

struct ring_tracker *tracker_new(void)
{
	return xcalloc(1, sizeof(struct ring_tracker));
}

static void forget_ring(struct ring_tracker *tracker, struct tracked_ring *tracked)
{
	map_clear(&tracked->parts);
	free(tracked->events.v);
	memmove(tracked, tracked + 1,
		(size_t)(tracker->rings.v + --tracker->rings.n - tracked) * sizeof(*tracked));
}

void tracker_free(struct ring_tracker *tracker)
{
	while (tracker->rings.n)
		forget_ring(tracker, &tracker->rings.v[tracker->rings.n - 1]);
	free(tracker->rings.v);
	free(tracker);
}

/* NULL for a new one beyond RINGS_MAX. */
static struct tracked_ring *tracked_for(struct ring_tracker *tracker, const char *id)
{
	for (size_t i = 0; i < tracker->rings.n; i++) {
		size_t place = (tracker->recent + i) % tracker->rings.n;

		if (!strcmp(tracker->rings.v[place].id, id))
			return &tracker->rings.v[tracker->recent = place];
	}
	if (tracker->rings.n == RINGS_MAX)
		return NULL;

	struct tracked_ring *tracked = list_add(NULL, &tracker->rings);

	tracked->parts = MAP_OF(uint64_t, struct part);
	text_copy(tracked->id, sizeof(tracked->id), id);
	return tracked;
}

/* Its place among the ring's events, or NONE. */
static int event_for(struct tracked_ring *tracked, const char *name)
{
	if (!name)
		return NONE;
	for (size_t i = 0; i < tracked->events.n; i++)
		if (!strcmp(tracked->events.v[i].name, name))
			return (int)i;
	if (tracked->events.n == EVENTS_MAX)
		return NONE;
	text_copy(list_add(NULL, &tracked->events)->name, sizeof(tracked->events.v->name), name);
	return (int)tracked->events.n - 1;
}

/* Adds a counter's rise to `change`. A reading that is lower than the last one is ignored. */
static void advance(uint64_t *change, uint64_t *last, uint64_t now)
{
	if (now == UNKNOWN)
		*change = UNKNOWN;
	else if (*change != UNKNOWN && *last != UNKNOWN && now > *last)
		*change += now - *last;
	*last = now == UNKNOWN || *last == UNKNOWN ? now : MAX(now, *last);
}

/* A cleared ftrace buffer starts all its counters again. */
static bool was_cleared(const struct ring_counters *last, const struct ring_counters *now)
{
	return now->dropped < last->dropped || now->overwritten < last->overwritten ||
	       now->delivered < last->delivered || now->produced < last->produced;
}

void tracker_note(struct ring_tracker *tracker, const struct ring_reading *reading)
{
	struct tracked_ring *tracked = tracked_for(tracker, reading->id);
	const struct ring_counters *now = &reading->counters;

	if (!tracked)
		return;
	tracked->kind = reading->kind;
	tracked->pid = reading->pid;
	tracked->reader_stopped = reading->reader_stopped;
	text_copy(tracked->name, sizeof(tracked->name), reading->name);
	text_copy(tracked->comm, sizeof(tracked->comm), reading->comm ? reading->comm : "");
	if (reading->mode)
		text_copy(tracked->mode, sizeof(tracked->mode), reading->mode);
	if (!tracked->seen) {
		size_t cursor = 0;

		for (struct part *part; (part = map_next(&tracked->parts, &cursor));)
			part->present = false;
	}
	tracked->seen = true;
	tracked->ended = false;

	struct part *part = map_get(&tracked->parts, &reading->part);
	uint64_t hits = 0;

	if (!tracker->settled) {
		part->last = *now;
		part->hits = reading->hits;
	} else if (reading->kind == RING_FTRACE && was_cleared(&part->last, now)) {
		part->last = (struct ring_counters){ 0 };
	}
	part->present = true;
	part->cpu = reading->cpu;
	part->size = reading->size;
	part->used = reading->used;
	part->event = event_for(tracked, reading->event);
	advance(&part->change.produced, &part->last.produced, now->produced);
	advance(&part->change.delivered, &part->last.delivered, now->delivered);
	advance(&part->change.dropped, &part->last.dropped, now->dropped);
	advance(&part->change.overwritten, &part->last.overwritten, now->overwritten);
	advance(&part->change.bytes, &part->last.bytes, now->bytes);
	advance(&hits, &part->hits, reading->hits);
	if (part->event != NONE) {
		uint64_t *sum = &tracked->events.v[part->event].hits_in_scan;

		*sum = hits == UNKNOWN || *sum == UNKNOWN ? UNKNOWN : *sum + hits;
	}
}

/* An event that was not hit in this scan has been silent since the last scan in which it was. */
static void settle_events(struct tracked_ring *tracked, uint64_t now)
{
	list_each(event, &tracked->events) {
		if (event->hits_in_scan || !event->last_hit_ns)
			event->last_hit_ns = now;
		event->longest_silence_ns =
			MAX(event->longest_silence_ns, now - event->last_hit_ns);
		event->hits = event->hits == UNKNOWN || event->hits_in_scan == UNKNOWN
				      ? UNKNOWN
				      : event->hits + event->hits_in_scan;
		event->hits_in_scan = 0;
	}
}

/* If too many rings have ended, the oldest is forgotten, unless it ended only in this scan. */
void tracker_settle(struct ring_tracker *tracker, uint64_t now)
{
	struct tracked_ring *oldest = NULL;
	size_t ended = 0;

	list_each(tracked, &tracker->rings) {
		if (tracked->seen)
			settle_events(tracked, now);
		else if (!tracked->ended)
			tracked->ended_ns = now;
		tracked->ended = !tracked->seen;
		tracked->seen = false;
		ended += tracked->ended;
		if (tracked->ended && (!oldest || tracked->ended_ns < oldest->ended_ns))
			oldest = tracked;
	}
	if (ended > ENDED_KEPT && oldest->ended_ns < now)
		forget_ring(tracker, oldest);
	tracker->settled = true;
}

/* A sum with an unknown term is unknown. */
static void add(uint64_t *sum, uint64_t term)
{
	*sum = *sum == UNKNOWN || term == UNKNOWN ? UNKNOWN : *sum + term;
}

/* `places` has each CPU's place in the list, from 1. */
static struct ring_cpu *cpu_row(struct ring *ring, int cpu, struct map *places, struct arena *arena)
{
	size_t *place = map_get(places, &cpu);

	if (!*place) {
		*list_add(arena, &ring->cpus) = (struct ring_cpu){ .cpu = cpu, .fill_pct = NAN };
		*place = ring->cpus.n;
	}
	return &ring->cpus.v[*place - 1];
}

/* The ring's fill is that of its fullest buffer. */
static void add_part(struct ring *ring, struct ring_cpu *cpu, const struct part *part)
{
	add(&ring->produced, part->change.produced);
	add(&ring->delivered, part->change.delivered);
	add(&ring->dropped, part->change.dropped);
	add(&ring->overwritten, part->change.overwritten);
	add(&ring->bytes, part->change.bytes);
	add(&ring->dropped_total, part->last.dropped);
	add(&ring->overwritten_total, part->last.overwritten);
	add(&cpu->produced, part->change.produced);
	add(&cpu->dropped, part->change.dropped);
	add(&cpu->overwritten, part->change.overwritten);
	add(&cpu->dropped_total, part->last.dropped);
	add(&cpu->overwritten_total, part->last.overwritten);
	if (part->event != NONE) {
		add(&ring->events.v[part->event].dropped, part->change.dropped);
		add(&ring->events.v[part->event].dropped_total, part->last.dropped);
	}
	if (!part->present || !part->size)
		return;
	ring->size += part->size;
	if (!ring->ended)
		cpu->fill_pct =
			fmax(cpu->fill_pct, fmin(100, 100 * real(part->used) / real(part->size)));
	if (part->used == UNKNOWN)
		cpu->fill_pct = NAN;
	ring->fill_pct = fmax(ring->fill_pct, cpu->fill_pct);
}

static int by_cpu(const void *a, const void *b)
{
	return COMPARE(((const struct ring_cpu *)a)->cpu, ((const struct ring_cpu *)b)->cpu);
}

static uint64_t zero_if_known(uint64_t count)
{
	return count == UNKNOWN ? UNKNOWN : 0;
}

/* Makes the row, and starts the changes again from zero. */
static void report_ring(struct tracked_ring *tracked, struct ring *ring, struct arena *arena)
{
	struct map places = MAP_OF(int, size_t);
	size_t cursor = 0;

	*ring = (struct ring){
		.id = arena_strdup(arena, tracked->id),
		.name = arena_strdup(arena, tracked->name),
		.comm = arena_strdup(arena, tracked->comm[0] ? tracked->comm : NULL),
		.mode = arena_strdup(arena, tracked->mode[0] ? tracked->mode : NULL),
		.kind = tracked->kind,
		.pid = tracked->pid,
		.ended = tracked->ended,
		.pending = UNKNOWN,
		.fill_pct = NAN,
		.events.unknown = tracked->kind != RING_PERF,
	};
	list_each(event, &tracked->events) {
		*list_add(arena, &ring->events) = (struct ring_event){
			arena_strdup(arena, event->name), event->hits,
			.longest_silence_ns =
				event->hits == UNKNOWN ? UNKNOWN : event->longest_silence_ns
		};
		event->hits = tracked->ended ? zero_if_known(event->hits) : 0;
	}
	for (struct part *part; (part = map_next(&tracked->parts, &cursor));) {
		const struct ring_counters *last = &part->last;

		add_part(ring, cpu_row(ring, part->cpu, &places, arena), part);
		part->change = (struct ring_counters){ zero_if_known(last->produced),
						       zero_if_known(last->delivered),
						       zero_if_known(last->dropped),
						       zero_if_known(last->overwritten),
						       zero_if_known(last->bytes) };
	}
	list_sort(&ring->cpus, by_cpu);
	if (tracked->kind == RING_BPF)
		ring->cpus = (__typeof__(ring->cpus)){ .unknown = true };
	ring->advice = ring_advice(ring, tracked->reader_stopped, arena);
	map_clear(&places);
}

void tracker_report(struct ring_tracker *tracker, struct frame *frame, struct arena *arena)
{
	list_each(tracked, &tracker->rings)
		report_ring(tracked, list_add(arena, &frame->rings), arena);
}

/* From the most particular cause to the most general. */
const char *ring_advice(const struct ring *ring, bool reader_stopped, struct arena *arena)
{
	bool dropping = real(ring->dropped) > 0, full = ring->fill_pct > 90;
	bool unread = ring->delivered == 0;

	if (ring->kind == RING_FTRACE && real(ring->overwritten) > 0)
		return unread ? "nobody reads it, so it keeps only the latest events; a larger "
				"buffer_size_kb keeps more"
			      : "its reader is too slow and has holes; raise buffer_size_kb";
	if (!dropping && !(ring->kind == RING_BPF && full))
		return NULL;
	if (reader_stopped && !ring->ended)
		return arena_printf(arena, "its reader is stopped; continue it with kill -CONT %d",
				    ring->pid);
	if (ring->kind == RING_OWN)
		return "raise --ring-size (b), or stream less with --kind, -C or the IPI filters";
	if (ring->kind == RING_FTRACE)
		return unread ? "it is full and nobody reads it; read trace_pipe, or raise "
				"buffer_size_kb"
			      : "its reader is too slow; raise buffer_size_kb";
	if (full && !ring->bytes)
		return "it is full, and its reader is absent or takes nothing";
	if (ring->kind == RING_BPF)
		return "its reader is too slow; raise the map's max_entries";
	if (ring->comm && !strcmp(ring->comm, "bpftrace"))
		return "give it more pages with BPFTRACE_PERF_RB_PAGES";
	return "give it a larger buffer: perf record -m, perf trace -m, or page_cnt in bcc";
}
