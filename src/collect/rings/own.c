#include "collect/rings/own.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "collect/bpf/access.h"
#include "collect/rings/tracker.h"

#define BATCH 4096

/*
 * Read through its own mapping, not libbpf's consumer, which can neither stop at a frame's edge
 * nor count what is waiting.
 */
struct mapped_ring {
	int fd;
	uint64_t *consumer;
	uint64_t *producer; /* its page is followed by the data, twice over */
};

struct ring_set {
	uint64_t size, page;
	LIST(struct mapped_ring) rings;
};

struct cpu_stream {
	uint64_t first_seq, first_dropped; /* the kernel's counters run on from earlier streams */
	uint64_t next_seq;		   /* past the highest seen */
	uint64_t produced, received, reported, dropped, pending, unexplained;
	uint64_t last_ns;
};

struct stream {
	struct kernel *kernel;
	uint64_t delivered, bytes, dropped_total;
	double fullest;
	struct ring_set set;
	struct cpu_stream cpus[];
};

static void *map_or_null(size_t size, int protection, int fd, size_t offset)
{
	void *memory = mmap(NULL, size, protection, MAP_SHARED, fd, (off_t)offset);

	return memory == MAP_FAILED ? NULL : memory;
}

static bool add_ring(struct ring_set *set)
{
	struct mapped_ring *ring = list_add(NULL, &set->rings);

	ring->fd = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "events", 0, 0, (uint32_t)set->size, NULL);
	if (ring->fd < 0)
		return false;
	ring->consumer = map_or_null(set->page, PROT_READ | PROT_WRITE, ring->fd, 0);
	ring->producer = map_or_null(set->page + 2 * set->size, PROT_READ, ring->fd, set->page);
	return ring->consumer && ring->producer;
}

static void free_rings(struct ring_set *set)
{
	list_each(ring, &set->rings) {
		if (ring->consumer)
			munmap(ring->consumer, set->page);
		if (ring->producer)
			munmap(ring->producer, set->page + 2 * set->size);
		if (ring->fd >= 0)
			close(ring->fd);
	}
	free(set->rings.v);
}

/*
 * Makes rings and puts them in place of any others. A change to a map of maps waits for an RCU
 * grace period, after which nothing writes to the old ones; so all go in with one call.
 *
 * From Linux 6.19 that period is an expedited one, with our hooks attached. hazards.c says why they
 * cannot loop on it there.
 */
static bool install_rings(struct ring_set *set, const struct kernel *kernel, uint64_t size,
			  struct error *error)
{
	uint32_t keys[CPU_LIMIT / CPUS_PER_RING],
		count = howmany(kernel->constants.cpu_limit, CPUS_PER_RING);
	int fds[CPU_LIMIT / CPUS_PER_RING];
	bool ok = true;

	*set = (struct ring_set){ .page = (uint64_t)sysconf(_SC_PAGESIZE) };
	set->size = MAX(size, set->page);
	if (!access_has_descriptors(count))
		return access_explain_descriptors(error);
	for (uint32_t i = 0; ok && i < count; i++) {
		ok = add_ring(set);
		keys[i] = i;
		fds[i] = set->rings.v[i].fd;
	}
	if (ok && !bpf_map_update_batch(kernel_map(kernel, "rings", NONE), keys, fds, &count, NULL))
		return true;
	fail(error, "cannot make a ring of %s: %s; try a smaller one", brief_size(size).s,
	     strerror(errno));
	free_rings(set);
	return false;
}

struct stream *stream_open(struct kernel *kernel, uint64_t size, struct error *error)
{
	size_t cpus = (size_t)kernel->machine.cpu_limit;
	struct ring_set set;

	if (!kernel_has(kernel, FEATURE_STREAM)) {
		fail(error, "no streaming: %s", kernel->features[FEATURE_STREAM].why);
		return NULL;
	}
	if (!install_rings(&set, kernel, size, error))
		return NULL;

	struct stream *stream = xcalloc(1, sizeof(*stream) + cpus * sizeof(stream->cpus[0]));

	stream->kernel = kernel;
	stream->set = set;
	for (size_t cpu = 0; cpu < cpus; cpu++) {
		stream->cpus[cpu].first_seq = stream->cpus[cpu].next_seq =
			kernel->states[cpu].next_seq;
		stream->cpus[cpu].first_dropped = kernel->states[cpu].records_dropped;
		stream->cpus[cpu].last_ns = clock_now();
	}
	return stream;
}

bool stream_resize(struct stream *stream, uint64_t size, struct sink *sink, uint64_t origin,
		   struct error *error)
{
	struct ring_set set;

	if (!install_rings(&set, stream->kernel, size, error))
		return false;
	while (stream_drain(stream, sink, origin, stream->kernel->control->epoch, true))
		continue;
	free_rings(&stream->set);
	stream->set = set;
	return true;
}

void stream_close(struct stream *stream)
{
	if (!stream)
		return;
	for (uint32_t i = 0; i < stream->set.rings.n; i++)
		bpf_map_delete_elem(kernel_map(stream->kernel, "rings", NONE), &i);
	free_rings(&stream->set);
	free(stream);
}

/* The record at *position, or NULL if it is still being written. Moves past it either way. */
static const struct record *next_record(const struct stream *stream, const struct mapped_ring *ring,
					uint64_t *position)
{
	const char *at =
		(char *)ring->producer + stream->set.page + (*position & (stream->set.size - 1));
	uint32_t header = __atomic_load_n((const uint32_t *)at, __ATOMIC_ACQUIRE);
	uint32_t length = header & ~(uint32_t)(BPF_RINGBUF_BUSY_BIT | BPF_RINGBUF_DISCARD_BIT);

	*position += ROUND_UP(length + BPF_RINGBUF_HDR_SZ, 8);
	return header & BPF_RINGBUF_BUSY_BIT ? NULL : (const void *)(at + BPF_RINGBUF_HDR_SZ);
}

static bool within(const struct record *record, uint32_t epoch)
{
	return record && (int32_t)(record->epoch - epoch) <= 0;
}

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

bool stream_drain(struct stream *stream, struct sink *sink, uint64_t origin, uint32_t epoch,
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
			const struct record *record = next_record(stream, ring, &position);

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

static uint64_t count_pending(struct stream *stream, uint32_t epoch)
{
	uint64_t pending = 0;

	list_each(ring, &stream->set.rings) {
		uint64_t end = __atomic_load_n(ring->producer, __ATOMIC_ACQUIRE);
		uint64_t position = *ring->consumer;

		stream->fullest =
			fmax(stream->fullest, (double)(end - position) / (double)stream->set.size);
		while (position < end) {
			const struct record *record = next_record(stream, ring, &position);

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

void stream_read(struct stream *stream, struct sink *sink, struct reading *reading)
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
	send_events(sink, gaps);
}
