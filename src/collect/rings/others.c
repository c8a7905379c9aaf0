#include "collect/rings/others.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "bpf/rings.h"
#include "collect/bpf/access.h"
#include "collect/rings/ftrace.h"
#include "collect/spans/counters.h"

#include "rings.skel.h"

#define SCAN_NS (1200 * NS_PER_MS) /* a little over the default delay, whose frames scan too */
#define WALK_SHARE 5000 /* walking every descriptor takes at most one part in so many of a CPU */

/* Whose row an event or a map is in. It stays with the first process that was seen to hold it. */
struct holder {
	int pid;
	char comm[COMM_SIZE];
	bool stopped;
};

struct rings {
	struct kernel *kernel;
	struct rings_bpf *skeleton; /* NULL if it could not be loaded */
	struct ring_tracker *tracker;
	const struct slot_set *watched; /* with --watch-bpf-rings: maps' ids, and their writes */
	const struct ring_writes *writes;
	uint64_t next_scan, next_walk;
	struct map holders; /* by kind of finding and id */
	int_list pids;	    /* that held something at the last scan */
};

typedef LIST(struct finding) finding_list;

enum { WITH_WRITES = 1, WITH_FTRACE = 2 };

static int load(struct rings *rings, unsigned parts)
{
	struct kernel *kernel = rings->kernel;
	struct rings_bpf *skeleton = rings_bpf__open();

	if (!skeleton)
		return errno;
	skeleton->rodata->constants = kernel->constants;
	kernel_share(kernel, skeleton->obj);
	if (parts & WITH_WRITES) {
		bpf_map__set_max_entries(skeleton->maps.watched_rings, WATCHED_RING_SETS);
		bpf_map__set_max_entries(skeleton->maps.ring_writes, WATCHED_RING_SETS * SLOT_WAYS);
	} else {
		loader_drop(skeleton->obj, "watch_");
	}
	if (!(parts & WITH_FTRACE))
		loader_drop(skeleton->obj, "trace_");

	int code = loader_load(skeleton->skeleton);

	if (code)
		rings_bpf__destroy(skeleton);
	else
		rings->skeleton = skeleton;
	return code;
}

/*
 * One program that is refused fails the whole object, so this tries ever fewer parts. It is not
 * done on a second thread: before Linux 7.3, x86 can crash if code is patched on one CPU, as
 * attaching does, while page attributes change on another, as in loading (1587d3394e25).
 */
static int load_what_works(struct rings *rings, unsigned wanted)
{
	for (unsigned parts = wanted;; parts = (parts - 1) & wanted) {
		int code = load(rings, parts);

		if (!code || code == EMFILE || !parts)
			return code;
	}
}

static void attach_watchers(struct rings *rings, bool wanted)
{
	struct kernel *kernel = rings->kernel;
	struct rings_bpf *skeleton = rings->skeleton;

	if (!wanted) {
		kernel_set_feature(kernel, FEATURE_BPF_DROPS, FEATURE_OFF,
				   "it taxes every producer, so it needs --watch-bpf-rings");
		return;
	}
	if (skeleton) {
		rings->watched = loader_map_memory(&kernel->loader, skeleton->maps.watched_rings);
		rings->writes = loader_map_memory(&kernel->loader, skeleton->maps.ring_writes);
		loader_attach(&kernel->loader, skeleton->obj);
	}
	if (!rings->watched || !rings->writes || loader_missing(skeleton->obj, "watch_"))
		kernel_set_feature(
			kernel, FEATURE_BPF_DROPS, FEATURE_UNSUPPORTED,
			"this kernel does not allow fexit on the ring's helpers; Linux 6.12 with "
			"ftrace direct calls does, and from 6.13 on none does");
}

static void find_ftrace(struct rings *rings)
{
	struct kernel *kernel = rings->kernel;

	if (kernel->tracefs < 0)
		kernel_set_feature(kernel, FEATURE_FTRACE_RINGS, FEATURE_DENIED,
				   kernel->no_tracefs.text);
	else if (!rings->skeleton || !ftrace_find(rings->skeleton, kernel->tracefs))
		kernel_set_feature(kernel, FEATURE_FTRACE_RINGS, FEATURE_UNSUPPORTED,
				   "BPF cannot find ftrace's buffers in this kernel, and --verbose "
				   "shows why; per_cpu/*/stats in tracefs has their losses");
}

struct rings *rings_open(struct kernel *kernel, bool watch_writes, struct error *error)
{
	struct rings *rings = xcalloc(1, sizeof(*rings));
	struct error why;

	*rings = (struct rings){ .kernel = kernel,
				 .tracker = tracker_new(),
				 .holders = MAP_OF(uint64_t[2], struct holder) };

	int code = load_what_works(rings, (watch_writes ? WITH_WRITES : 0) |
						  (kernel->tracefs >= 0 ? WITH_FTRACE : 0));

	if (code == EMFILE) {
		rings_close(rings);
		access_explain_descriptors(error);
		return NULL;
	}
	attach_watchers(rings, watch_writes);
	find_ftrace(rings);
	if (code) {
		int state = access_explain_bpf(code, &why);

		kernel_set_feature(kernel, FEATURE_PERF_RINGS, state, why.text);
		kernel_set_feature(kernel, FEATURE_BPF_RINGS, state, why.text);
	} else if (kernel->machine.in_pid_namespace) {
		kernel_set_feature(kernel, FEATURE_PERF_RINGS, FEATURE_ON,
				   "recorders outside this PID namespace are not visible");
	}
	return rings;
}

void rings_close(struct rings *rings)
{
	if (!rings)
		return;
	rings_bpf__destroy(rings->skeleton);
	tracker_free(rings->tracker);
	map_clear(&rings->holders);
	free(rings->pids.v);
	free(rings);
}

static void keep(void *findings, const void *finding)
{
	memcpy(list_add(NULL, (finding_list *)findings), finding, sizeof(struct finding));
}

static void find(const struct bpf_program *program, int pid, finding_list *findings)
{
	loader_iterate(program, pid, sizeof(struct finding), keep, findings);
}

static void add_pid(int_list *pids, int pid)
{
	list_each(known, pids)
		if (*known == pid)
			return;
	if (pid > 0)
		*list_add(NULL, pids) = pid;
}

static void take_owners(struct rings *rings)
{
	for (size_t slot = 0; slot < (size_t)OWNER_SETS * SLOT_WAYS; slot++) {
		__u64 *pid = &rings->kernel->perf_owners[slot / SLOT_WAYS].tag[slot % SLOT_WAYS];

		if (*pid)
			add_pid(&rings->pids, (int)__atomic_exchange_n(pid, 0, __ATOMIC_RELAXED));
	}
}

/*
 * Every descriptor is walked as often as is cheap. In between, only those of the processes that
 * hold a ring, or have opened a perf event and run since.
 */
static void find_descriptors(struct rings *rings, bool walk, finding_list *findings)
{
	const struct rings_bpf *skeleton = rings->skeleton;
	uint64_t before = clock_read(CLOCK_THREAD_CPUTIME_ID);

	if (walk) {
		find(skeleton->progs.find_files, 0, findings);
		rings->next_walk =
			clock_now() + WALK_SHARE * (clock_read(CLOCK_THREAD_CPUTIME_ID) - before);
		return;
	}
	take_owners(rings);
	list_each(pid, &rings->pids)
		find(skeleton->progs.find_files, *pid, findings);
}

static void name_event(const struct finding *event, char *out, size_t size)
{
	const char *usual = counters_name(event->type, event->config);

	if (usual)
		text_copy(out, size, usual);
	else if (event->name[0])
		text_copy(out, size, event->name);
	else
		snprintf(out, size, "type %u config %#llx", event->type, event->config);
}

static bool is_software(const struct finding *event, uint64_t config)
{
	return event->type == PERF_TYPE_SOFTWARE && event->config == config;
}

/* Sets the mode, and how many hits and samples the event's count stands for, where that is known.
 */
static void interpret(const struct finding *event, struct ring_reading *reading, char *mode,
		      size_t size)
{
	bool timer = is_software(event, PERF_COUNT_SW_CPU_CLOCK) ||
		     is_software(event, PERF_COUNT_SW_TASK_CLOCK);
	bool output = is_software(event, PERF_COUNT_SW_BPF_OUTPUT);
	/* The sched_stat tracepoints count nanoseconds, not hits. */
	bool counted =
		!event->count_partial && !output && strncmp(event->name, "sched_stat_", 11) != 0;
	bool in_hits = event->type == PERF_TYPE_SOFTWARE || event->name[0];

	reading->mode = mode;
	if (is_software(event, PERF_COUNT_SW_DUMMY) || !event->period)
		reading->mode = NULL;
	else if (timer || event->by_frequency)
		snprintf(mode, size, "samples at %.0f Hz",
			 event->by_frequency ? (double)event->period : 1e9 / (double)event->period);
	else if (event->period == 1)
		text_copy(mode, size, "records every event");
	else
		snprintf(mode, size, "samples 1 in %llu", event->period);
	reading->counters.produced = !reading->mode && !output ? 0
				     : counted && !event->by_frequency
					     ? event->count / event->period
					     : UNKNOWN;
	reading->hits = counted && in_hits && !timer ? event->count : reading->counters.produced;
}

static void note_perf_event(struct rings *rings, const struct finding *event,
			    const struct holder *holder, bool first_of_buffer)
{
	uint64_t size = event->size * (uint64_t)sysconf(_SC_PAGESIZE);
	char id[32], name[sizeof(event->name)], mode[48];
	struct ring_reading reading = {
		RING_PERF,
		holder->pid,
		id,
		holder->comm,
		holder->comm,
		.reader_stopped = holder->stopped,
		.part = event->id,
		.cpu = event->cpu,
		.event = name,
		.size = first_of_buffer ? size : 0,
		.used = event->overwrites ? UNKNOWN : event->head - event->tail,
		.counters = { .delivered = UNKNOWN,
			      .dropped = event->overwrites ? UNKNOWN : event->lost,
			      .overwritten = event->overwrites ? UNKNOWN : 0 },
	};

	/* A ring that is written backwards counts its head down from zero. */
	if (first_of_buffer)
		reading.counters.bytes = (int64_t)event->head < 0 ? -event->head : event->head;
	snprintf(id, sizeof(id), "perf:%d", holder->pid);
	name_event(event, name, sizeof(name));
	interpret(event, &reading, mode, sizeof(mode));
	if (event->overwrites && reading.mode)
		text_append(mode, sizeof(mode), ", overwriting");
	tracker_note(rings->tracker, &reading);
}

static struct ring_writes writes_to(const struct rings *rings, uint32_t id)
{
	size_t set = slot_set_of(id, WATCHED_RING_SETS);

	if (!kernel_has(rings->kernel, FEATURE_BPF_DROPS))
		return (struct ring_writes){ UNKNOWN, UNKNOWN };
	for (size_t way = 0; way < SLOT_WAYS; way++) {
		if (rings->watched[set].tag[way] == id)
			return rings->writes[set * SLOT_WAYS + way];
		if (!rings->watched[set].tag[way])
			return (struct ring_writes){ 0 };
	}
	return (struct ring_writes){ UNKNOWN, UNKNOWN }; /* its set is full */
}

static void note_bpf_ring(struct rings *rings, const struct finding *ring,
			  const struct holder *holder)
{
	uint32_t key = (uint32_t)ring->id;
	struct ring_writes writes = writes_to(rings, key);
	char id[32];

	snprintf(id, sizeof(id), "bpf:%u", key);
	tracker_note(rings->tracker,
		     &(struct ring_reading){
			     RING_BPF, holder->pid ? holder->pid : NONE, id, ring->name,
			     holder->comm, .reader_stopped = holder->stopped, .cpu = NONE,
			     .size = ring->size, .used = ring->head - ring->tail,
			     .counters = { writes.tried, UNKNOWN, writes.failed, 0, ring->head } });
}

static struct holder *holder_of(struct map *holders, const struct finding *finding)
{
	return map_get(holders, (uint64_t[2]){ finding->kind == FOUND_PERF_EVENT, finding->id });
}

static void note_descriptors(struct rings *rings, const finding_list *findings, struct map *holders)
{
	struct map buffers = MAP_OF(uint64_t, bool);

	rings->pids.n = 0;
	list_each(found, findings) {
		struct holder *holder = holder_of(holders, found);

		add_pid(&rings->pids, found->pid);
		if (holder->pid || !found->pid)
			continue;
		*holder = *holder_of(&rings->holders, found);
		if (!holder->pid || holder->pid == found->pid) {
			*holder = (struct holder){ found->pid, "", found->stopped };
			memcpy(holder->comm, found->comm, COMM_SIZE - 1);
		}
		if (found->kind != FOUND_PERF_EVENT)
			continue;

		bool *spoken_for = map_get(&buffers, &found->buffer);

		note_perf_event(rings, found, holder, !*spoken_for);
		*spoken_for = true;
	}
	map_clear(&buffers);
}

static void scan_with_bpf(struct rings *rings)
{
	struct map holders = MAP_OF(uint64_t[2], struct holder);
	finding_list maps = { 0 }, descriptors = { 0 };
	bool walk = clock_now() >= rings->next_walk;

	find(rings->skeleton->progs.find_maps, 0, &maps);
	list_each(map, &maps)
		walk |= !map_find(&rings->holders,
				  (uint64_t[2]){ false, map->id }); /* whose is it? */
	find_descriptors(rings, walk, &descriptors);
	note_descriptors(rings, &descriptors, &holders);
	list_each(map, &maps) {
		struct holder *holder = holder_of(&holders, map);

		if (!holder->pid)
			*holder = *holder_of(&rings->holders, map);
		if (holder->pid != getpid())
			note_bpf_ring(rings, map, holder);
	}
	map_clear(&rings->holders);
	rings->holders = holders;
	free(maps.v);
	free(descriptors.v);
}

static void scan(struct rings *rings)
{
	if (rings->skeleton)
		scan_with_bpf(rings);
	if (kernel_has(rings->kernel, FEATURE_FTRACE_RINGS))
		ftrace_scan(rings->skeleton, &rings->kernel->machine.present, rings->tracker);
	tracker_settle(rings->tracker, clock_now());
	rings->next_scan = clock_now() + SCAN_NS;
}

uint64_t rings_step(struct rings *rings)
{
	if (clock_now() >= rings->next_scan)
		scan(rings);
	return rings->next_scan;
}

void rings_read(struct rings *rings, struct reading *reading)
{
	scan(rings);
	tracker_report(rings->tracker, reading->frame, reading->arena);
}
