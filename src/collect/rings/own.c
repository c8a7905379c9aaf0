/*
 * The stream instrument: single events through our own rings, with each one that is dropped
 * counted.
 */
#include <unistd.h>

#include "base/clock.h"
#include "collect/instrument.h"
#include "collect/rings/own_buffers.h"
#include "collect/rings/tracker.h"
#include "stats/pace.h"

#define BATCH 4096		  /* events in one message */
#define DRAIN_NS (10 * NS_PER_MS) /* records never wake us, as that would take IPIs */

/* One CPU's events are numbered, so that what is missing shows. All counts are since the start. */
struct cpu_stream {
	uint64_t first_seq, first_dropped; /* the kernel's counters run on from earlier streams */
	uint64_t next_seq;		   /* past the highest seen */
	uint64_t produced, dropped;	   /* by the kernel's own count */
	uint64_t received;
	uint64_t reported;    /* drops that a gap has been sent for */
	uint64_t unexplained; /* by how much the holes in the numbers differ from the drops */
	uint64_t pending;     /* in the ring as the frame ends */
	uint64_t last_ns;
};

struct stream {
	struct kernel *kernel;
	struct own_buffers set;
	struct cpu_stream *cpus;
	uint64_t delivered, bytes; /* in the running frame */
	double fullest;
	uint64_t dropped_total;
	uint64_t next_drain;
	struct pace pace;
	bool paused; /* for its pace, in the running frame */
};

/* Whether it is whole, and of that frame or an earlier one. */
static bool within(const struct record *record, uint32_t epoch)
{
	return record && (int32_t)(record->epoch - epoch) <= 0;
}

/* The events were lost after the last one that this CPU delivered, and by `until`. */
static void add_gap(struct message *message, struct cpu_stream *cpu, int number, uint64_t lost,
		    uint64_t until, uint64_t origin)
{
	uint64_t from = MAX(cpu->last_ns, origin);

	if (!lost)
		return;
	cpu->reported += lost;
	*list_add(&message->arena, &message->events) =
		(struct event){ .kind = EVENT_GAP,
				.cpu = number,
				.lost = lost,
				.ns = (int64_t)(from - origin),
				.until_ns = (int64_t)(MAX(until, from) - origin) };
	cpu->last_ns = MAX(until, from);
}

/* Nested programs can reorder the numbers, so a hole counts as far as the drop counter agrees. */
static void find_gap(struct message *message, struct cpu_stream *cpu, int number,
		     const struct record *record, uint64_t origin)
{
	cpu->received++;
	cpu->next_seq = MAX(cpu->next_seq, record->seq + 1);

	uint64_t holes = cpu->next_seq - cpu->first_seq - cpu->received;
	uint64_t confirmed = MIN(holes, record->dropped - cpu->first_dropped);

	if (confirmed > cpu->reported)
		add_gap(message, cpu, number, confirmed - cpu->reported, record->ns, origin);
	cpu->last_ns = MAX(cpu->last_ns, record->ns);
}

static void add_event(const struct stream *stream, struct message *message, int number,
		      const struct record *record, uint64_t origin)
{
	struct event *event = list_add(&message->arena, &message->events);
	bool raise = record->kind == RECORD_RAISE, sample = record->kind == RECORD_SAMPLE;

	*event = (struct event){
		.ns = (int64_t)(record->ns - origin),
		.seq = record->seq,
		.since_raise_ns = record->since_raise_ns ? record->since_raise_ns : UNKNOWN,
		.kind = record->kind,
		.cpu = number,
		.pid = record->pid > 0 ? record->pid : NONE,
		.tid = record->tid > 0 ? record->tid : NONE,
		.reason = sample ? NONE : record->what,
		.class = sample ? record->what : NONE,
		.context = raise ? record->context : NONE,
		.to.unknown = !raise,
	};
	memcpy(event->comm, record->comm, COMM_SIZE - 1);
	if (raise && record->to >= 0)
		*list_add(&message->arena, &event->to) = record->to;
	else if (raise)
		for (int cpu = 0; cpu < stream->kernel->machine.cpu_limit; cpu++)
			if (record->mask[cpu / 64] >> cpu % 64 & 1)
				*list_add(&message->arena, &event->to) = cpu;
}

static int earliest_first(const void *left, const void *right)
{
	const struct event *a = left, *b = right;

	return a->ns != b->ns ? COMPARE(a->ns, b->ns) : COMPARE(a->kind, b->kind);
}

static void send_events(struct sink *sink, struct message *message)
{
	list_sort(&message->events, earliest_first);
	if (message->events.n)
		sink->send(sink, message);
	else
		message_drop(message);
}

static uint64_t waiting_on(struct stream *stream, int cpu)
{
	uint64_t waiting = own_buffers_waiting(&stream->set, cpu);

	stream->fullest = fmax(stream->fullest, (double)waiting / stream->set.slots_per_cpu);
	return waiting;
}

/*
 * The instant up to which all rings together have no more than about `most` events, and at the
 * latest now. Each ring is read up to it, so that events come in order from message to message too.
 */
static uint64_t batch_end(struct stream *stream, size_t most, uint64_t now)
{
	const struct cpuset *cpus = &stream->kernel->machine.present;
	size_t active = 0;

	cpuset_each(cpu, cpus)
		active += waiting_on(stream, cpu) > 0;

	size_t each = howmany(most, MAX(active, 1));
	uint64_t end = now;

	cpuset_each(cpu, cpus) {
		const struct record *first = own_buffers_peek(&stream->set, cpu, 0);
		const struct record *last = own_buffers_waiting(&stream->set, cpu) > each
						    ? own_buffers_peek(&stream->set, cpu, each - 1)
						    : NULL;

		/* The first is the later one where an interrupt has overtaken it. */
		if (first && last)
			end = MIN(end, MAX(first->ns, last->ns));
	}
	return end;
}

/*
 * Sends one batch of events no later than `epoch`. Instants count from `origin`. Returns whether
 * more could be sent. `regardless` is of the room that the sink has.
 */
static bool drain(struct stream *stream, struct sink *sink, uint64_t origin, uint32_t epoch,
		  bool regardless)
{
	size_t room = regardless ? BATCH : MIN(sink->room(sink), BATCH);

	if (!room)
		return false;

	uint64_t now = clock_now(), end = batch_end(stream, room, now), before = stream->delivered;
	struct message *message = message_new(MSG_EVENTS);

	cpuset_each(cpu, &stream->kernel->machine.present) {
		uint64_t waiting = own_buffers_waiting(&stream->set, cpu), taken = 0;

		for (; taken < waiting; taken++) {
			const struct record *record = own_buffers_peek(&stream->set, cpu, taken);

			if (!within(record, epoch) || record->ns > end)
				break;
			find_gap(message, &stream->cpus[cpu], cpu, record, origin);
			add_event(stream, message, cpu, record, origin);
		}
		own_buffers_take(&stream->set, cpu, taken);
		stream->delivered += taken;
		stream->bytes += taken * stream->set.slot_size;
	}
	send_events(sink, message);
	return end < now && stream->delivered > before;
}

/* All our threads count, as most of an event's cost is in writing it out. */
static uint64_t pause_ns(struct stream *stream)
{
	uint64_t pause =
		pace_pause_ns(&stream->pace, clock_now(), clock_read(CLOCK_PROCESS_CPUTIME_ID));

	stream->paused |= pause > 0;
	return pause;
}

/* The events of that frame and earlier ones that are still in the rings. */
static uint64_t count_pending(struct stream *stream, uint32_t epoch)
{
	uint64_t pending = 0;

	cpuset_each(cpu, &stream->kernel->machine.present) {
		for (uint64_t nth = waiting_on(stream, cpu); nth--;)
			stream->cpus[cpu].pending +=
				within(own_buffers_peek(&stream->set, cpu, nth), epoch);
		pending += stream->cpus[cpu].pending;
	}
	return pending;
}

/* With nothing waiting, every number that was handed out and never arrived is a hole. */
static void close_gaps(struct message *gaps, struct cpu_stream *cpu, int number,
		       const struct cpu_bank *raw, struct reading *reading)
{
	uint64_t holes = cpu->produced - cpu->received, confirmed = MIN(holes, cpu->dropped);
	uint64_t unexplained = MAX(holes, cpu->dropped) - confirmed;

	if (confirmed > cpu->reported)
		add_gap(gaps, cpu, number, confirmed - cpu->reported,
			raw->dropped ? raw->last_drop_ns : reading->start, reading->origin);
	if (unexplained > cpu->unexplained) {
		reading->frame->loss.unexplained += unexplained - cpu->unexplained;
		cpu->unexplained = unexplained;
	}
}

/* Adds the ring's row to the frame, and sends the gaps that no later event has revealed. */
static void add_row(struct stream *stream, struct reading *reading, bool ends)
{
	const struct kernel *kernel = stream->kernel;
	struct ring *row = list_add(reading->arena, &reading->frame->rings);
	struct message *gaps = message_new(MSG_EVENTS);

	*row = (struct ring){
		.id = "own",
		.kind = RING_OWN,
		.name = "events",
		.comm = "sampletop",
		.pid = getpid(),
		.size = stream->set.size,
		.ended = ends,
		.delivered = stream->delivered,
		.bytes = stream->bytes,
		.pending = count_pending(stream, kernel->control->epoch - 1),
		.events.unknown = true,
	};
	cpuset_each(number, &kernel->machine.present) {
		const struct cpu_bank *raw = kernel_counts(kernel, number, reading->bank);
		struct cpu_stream *cpu = &stream->cpus[number];

		row->produced += raw->produced;
		row->dropped += raw->dropped;
		cpu->produced += raw->produced;
		cpu->dropped += raw->dropped;
		*list_add(reading->arena, &row->cpus) =
			(struct ring_cpu){ number, raw->produced, raw->dropped,
					   .dropped_total = cpu->dropped, .fill_pct = NAN };
		if (!cpu->pending)
			close_gaps(gaps, cpu, number, raw, reading);
		cpu->pending = 0;
	}
	row->dropped_total = stream->dropped_total += row->dropped;
	row->fill_pct = 100 * stream->fullest;
	row->advice = row->dropped && (stream->paused || reading->frame->loss.shed)
			      ? "more would take over a quarter of a CPU; stream less with --kind, "
				"-C or the IPI filters"
			      : ring_advice(row, false, reading->arena);
	stream->paused = false;
	stream->delivered = stream->bytes = 0;
	stream->fullest = 0;
	send_events(reading->sink, gaps);
}

/* A frame's events are sent before it, as far as the pace allows; at the stream's end, all. */
static void read_bank(void *self, struct reading *reading)
{
	bool ends = !reading->next->settings.stream;
	uint32_t ended_epoch = reading->kernel->control->epoch - 1;

	if (reading->discarded)
		return;
	while (drain(self, reading->sink, reading->origin, ended_epoch, ends) &&
	       (ends || !pause_ns(self)))
		continue;
	add_row(self, reading, ends);
}

static uint64_t step(void *self, struct collection *collection)
{
	struct stream *stream = self;

	if (clock_now() >= stream->next_drain) {
		bool more = drain(stream, collection->sink, collection->origin,
				  collection->kernel.control->epoch, false);
		uint64_t pause = pause_ns(stream);

		stream->next_drain = clock_now() + MAX(pause, more ? 0 : DRAIN_NS);
	}
	return stream->next_drain;
}

static bool wanted(const struct settings *settings)
{
	return settings->stream;
}

static bool open_stream(void *self, struct collection *collection, struct error *error)
{
	struct kernel *kernel = &collection->kernel;
	size_t cpus = (size_t)kernel->machine.cpu_limit;
	struct stream *stream = self;
	struct own_buffers set;

	if (!own_buffers_install(&set, kernel, collection->plan.settings.ring_size, error))
		return false;
	stream->kernel = kernel;
	stream->set = set;
	stream->cpus = xcalloc(cpus, sizeof(*stream->cpus));
	for (size_t cpu = 0; cpu < cpus; cpu++)
		stream->cpus[cpu] = (struct cpu_stream){
			.first_seq = kernel->states[cpu].next_seq,
			.next_seq = kernel->states[cpu].next_seq,
			.first_dropped = kernel->states[cpu].records_dropped,
			.last_ns = clock_now(),
		};
	return true;
}

/* Swaps in rings of another size, and sends all that the old ones held. Nothing is lost. */
static bool resize(struct stream *stream, const struct collection *collection, uint64_t size,
		   struct error *error)
{
	struct own_buffers set;

	if (!own_buffers_install(&set, stream->kernel, size, error))
		return false;
	while (drain(stream, collection->sink, collection->origin, stream->kernel->control->epoch,
		     true))
		continue;
	own_buffers_free(&stream->set);
	stream->set = set;
	return true;
}

static bool take_request(void *self, struct collection *collection, const struct request *request,
			 struct message *reply, struct error *error)
{
	uint64_t size = request->settings.ring_size;

	if (collection->plan.settings.stream && !resize(self, collection, size, error))
		return false;
	collection->plan.settings.ring_size = size;
	return true;
}

static void close_stream(void *self)
{
	struct stream *stream = self;

	own_buffers_uninstall(&stream->set, stream->kernel);
	own_buffers_free(&stream->set);
	free(stream->cpus);
}

const struct instrument own_ring_instrument = {
	.size = sizeof(struct stream),
	.requests = OP_BIT(OP_RING_SIZE),
	.wanted = wanted,
	.open = open_stream,
	.read = read_bank,
	.step = step,
	.request = take_request,
	.close = close_stream,
};
