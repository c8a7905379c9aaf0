/*
 * The stream instrument: single events through our own ring, with each one that is dropped counted.
 */
#include <unistd.h>

#include "base/clock.h"
#include "collect/bpf/features.h"
#include "collect/instrument.h"
#include "collect/rings/own_buffers.h"
#include "collect/rings/tracker.h"

#define BATCH 4096		  /* events from one ring in one message */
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
static void find_gap(struct message *message, struct cpu_stream *cpu, const struct record *record,
		     uint64_t origin)
{
	cpu->received++;
	cpu->next_seq = MAX(cpu->next_seq, record->seq + 1);

	uint64_t holes = cpu->next_seq - cpu->first_seq - cpu->received;
	uint64_t confirmed = MIN(holes, record->dropped - cpu->first_dropped);

	if (confirmed > cpu->reported)
		add_gap(message, cpu, record->cpu, confirmed - cpu->reported, record->ns, origin);
	cpu->last_ns = MAX(cpu->last_ns, record->ns);
}

static void add_event(const struct stream *stream, struct message *message,
		      const struct record *record, uint64_t origin)
{
	struct event *event = list_add(&message->arena, &message->events);
	bool raise = record->kind == RECORD_RAISE, sample = record->kind == RECORD_SAMPLE;

	*event = (struct event){
		.ns = (int64_t)(record->ns - origin),
		.seq = record->seq,
		.since_raise_ns = record->since_raise_ns ? record->since_raise_ns : UNKNOWN,
		.kind = record->kind,
		.cpu = record->cpu,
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

/*
 * Sends up to one batch from each ring, of events no later than `epoch`. Instants count from
 * `origin`. Returns whether more could be sent. `regardless` is of the room that the sink has.
 */
static bool drain(struct stream *stream, struct sink *sink, uint64_t origin, uint32_t epoch,
		  bool regardless)
{
	size_t room = regardless ? SIZE_MAX : sink->room(sink);

	if (!room)
		return false;

	size_t most = CLAMP(room / stream->set.rings.n, 1, BATCH);
	struct message *message = message_new(MSG_EVENTS);
	bool more = false;

	list_each(ring, &stream->set.rings) {
		uint64_t end = __atomic_load_n(ring->producer, __ATOMIC_ACQUIRE);
		uint64_t position = *ring->consumer;
		size_t taken = 0;

		stream->fullest =
			fmax(stream->fullest, (double)(end - position) / (double)stream->set.size);
		for (; position < end && taken < most; taken++) {
			const struct record *record =
				own_buffers_next(&stream->set, ring, &position);

			if (!within(record, epoch))
				break;
			find_gap(message, &stream->cpus[record->cpu], record, origin);
			add_event(stream, message, record, origin);
			stream->bytes += position - *ring->consumer;
			__atomic_store_n(ring->consumer, position, __ATOMIC_RELEASE);
		}
		stream->delivered += taken;
		more |= taken == most;
	}
	send_events(sink, message);
	return more;
}

/* The events of that frame and earlier ones that are still in the rings. */
static uint64_t count_pending(struct stream *stream, uint32_t epoch)
{
	uint64_t pending = 0;

	list_each(ring, &stream->set.rings) {
		uint64_t end = __atomic_load_n(ring->producer, __ATOMIC_ACQUIRE);
		uint64_t position = *ring->consumer;

		stream->fullest =
			fmax(stream->fullest, (double)(end - position) / (double)stream->set.size);
		while (position < end) {
			const struct record *record =
				own_buffers_next(&stream->set, ring, &position);

			if (within(record, epoch)) {
				stream->cpus[record->cpu].pending++;
				pending++;
			}
		}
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
		.size = stream->set.size * stream->set.rings.n,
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
	row->advice = ring_advice(row, false, reading->arena);
	stream->delivered = stream->bytes = 0;
	stream->fullest = 0;
	send_events(reading->sink, gaps);
}

/* A frame's events are sent before it. If the stream ends with it, none may be left behind. */
static void read_bank(void *self, struct reading *reading)
{
	bool ends = !reading->next->settings.stream;
	uint32_t ended_epoch = reading->kernel->control->epoch - 1;

	if (reading->discarded)
		return;
	while (drain(self, reading->sink, reading->origin, ended_epoch, ends))
		continue;
	add_row(self, reading, ends);
}

static uint64_t step(void *self, struct collection *collection)
{
	struct stream *stream = self;

	if (clock_now() >= stream->next_drain) {
		bool more = drain(stream, collection->sink, collection->origin,
				  collection->kernel.control->epoch, false);

		stream->next_drain = clock_now() + (more ? 0 : DRAIN_NS);
	}
	return stream->next_drain;
}

static void check(void *self, struct collection *collection)
{
	struct kernel *kernel = &collection->kernel;

	if (!strcmp(loader_member_type(&kernel->loader, "spinlock", "lock"), "rt_mutex_base") &&
	    !strcmp(loader_member_type(&kernel->loader, "bpf_ringbuf", "spinlock"), "spinlock_t"))
		features_set(
			kernel, FEATURE_STREAM, FEATURE_UNSUPPORTED,
			"on this PREEMPT_RT kernel the BPF ring takes a sleeping lock, which is "
			"unsafe in interrupts; boot one with the fix for CVE-2024-50138");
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

	if (!kernel_has(kernel, FEATURE_STREAM))
		return fail(error, "no streaming: %s", kernel->features[FEATURE_STREAM].why);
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
	const struct settings *asked = &request->settings;
	struct settings settings = collection->plan.settings;

	if (request->op == OP_STREAM) {
		settings.stream = asked->stream;
		settings.kinds = asked->kinds;
		return collection_switch(collection, &settings, error);
	}
	if (settings.stream && !resize(self, collection, asked->ring_size, error))
		return false;
	collection->plan.settings.ring_size = asked->ring_size;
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
	.requests = OP_BIT(OP_STREAM) | OP_BIT(OP_RING_SIZE),
	.check = check,
	.wanted = wanted,
	.open = open_stream,
	.read = read_bank,
	.step = step,
	.request = take_request,
	.close = close_stream,
};
