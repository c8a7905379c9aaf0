/*
 * The instrument for other programs' rings: perf's, ftrace's and BPF's. It scans their counters,
 * and holds nothing of theirs between two scans.
 */
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "collect/bpf/access.h"
#include "collect/bpf/features.h"
#include "collect/instrument.h"
#include "collect/rings/ftrace.h"
#include "collect/rings/perf.h"

#include "rings.skel.h"

#define SCAN_NS (1200 * NS_PER_MS) /* a little over the default delay, whose frames scan too */
#define WALK_SHARE 5000 /* walking every descriptor takes at most one part in so many of a CPU */

struct other_rings {
	struct kernel *kernel;
	struct rings_bpf *skeleton; /* NULL if it could not be loaded */
	struct ring_tracker *tracker;
	const struct slot_set *watched; /* with --watch-bpf-rings: maps' ids, and their writes */
	const struct ring_writes *writes;
	uint64_t next_scan, next_walk;
	struct map holders; /* by its kind and id */
	int_list pids;	    /* that held something at the last scan */
};

typedef LIST(struct found_ring) found_list;

/* The parts of the BPF object that it can do without. */
enum { WITH_WRITES = 1, WITH_FTRACE = 2 };

#define WRITE_WATCHERS(skeleton)                                                  \
	PROGRAMS((skeleton)->progs.watch_reserve, (skeleton)->progs.watch_output, \
		 (skeleton)->progs.watch_dynptr)

static int load_parts(struct other_rings *rings, unsigned parts)
{
	struct kernel *kernel = rings->kernel;
	struct rings_bpf *skeleton = rings_bpf__open_opts(&kernel->loader.types.options);

	if (!skeleton)
		return errno;
	skeleton->rodata->constants = kernel->constants;
	kernel_share(kernel, skeleton->obj);
	if (parts & WITH_WRITES) {
		bpf_map__set_max_entries(skeleton->maps.watched_rings, WATCHED_RING_SETS);
		bpf_map__set_max_entries(skeleton->maps.ring_writes, WATCHED_RING_SETS * SLOT_WAYS);
	} else {
		loader_drop(WRITE_WATCHERS(skeleton));
	}
	if (!(parts & WITH_FTRACE))
		loader_drop(PROGRAMS(skeleton->progs.trace_find_main, skeleton->progs.trace_read));

	int code = loader_load(&kernel->loader, skeleton->skeleton);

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
static int load_what_works(struct other_rings *rings, unsigned wanted)
{
	for (unsigned parts = wanted;; parts = (parts - 1) & wanted) {
		int code = load_parts(rings, parts);

		if (!code || code == EMFILE || !parts)
			return code;
	}
}

static void attach_watchers(struct other_rings *rings, bool wanted)
{
	struct kernel *kernel = rings->kernel;
	struct rings_bpf *skeleton = rings->skeleton;

	if (!wanted) {
		features_set(kernel, FEATURE_BPF_DROPS, FEATURE_OFF,
			     "it taxes every producer, so it needs --watch-bpf-rings");
		return;
	}
	if (skeleton) {
		rings->watched = loader_map_memory(&kernel->loader, skeleton->maps.watched_rings);
		rings->writes = loader_map_memory(&kernel->loader, skeleton->maps.ring_writes);
		loader_attach(&kernel->loader, skeleton->obj);
	}
	if (!rings->watched || !rings->writes || loader_missing(WRITE_WATCHERS(skeleton)))
		features_set(
			kernel, FEATURE_BPF_DROPS, FEATURE_UNSUPPORTED,
			"this kernel does not allow fexit on the ring's helpers; Linux 6.12 with "
			"ftrace direct calls does, and from 6.13 on none does");
}

static void find_ftrace(struct other_rings *rings)
{
	struct kernel *kernel = rings->kernel;

	if (kernel->tracefs < 0)
		features_set(kernel, FEATURE_FTRACE_RINGS, FEATURE_DENIED, kernel->no_tracefs.text);
	else if (!rings->skeleton || !ftrace_find(rings->skeleton, kernel->tracefs))
		features_set(kernel, FEATURE_FTRACE_RINGS, FEATURE_UNSUPPORTED,
			     "BPF cannot find ftrace's buffers in this kernel, and --verbose "
			     "shows why; per_cpu/*/stats in tracefs has their losses");
}

/* It fails only for want of descriptors. */
static bool load(void *self, struct collection *collection, struct error *error)
{
	bool watch_writes = collection->setup.watch_bpf_rings;
	struct kernel *kernel = &collection->kernel;
	struct other_rings *rings = self;
	struct error why;

	*rings = (struct other_rings){ .kernel = kernel,
				       .tracker = tracker_new(),
				       .holders = MAP_OF(uint64_t[2], struct holder) };

	int code = load_what_works(rings, (watch_writes ? WITH_WRITES : 0) |
						  (kernel->tracefs >= 0 ? WITH_FTRACE : 0));

	if (code == EMFILE)
		return access_explain_descriptors(error);
	attach_watchers(rings, watch_writes);
	find_ftrace(rings);
	if (code) {
		int state = access_explain_bpf(code, &why);

		features_set(kernel, FEATURE_PERF_RINGS, state, why.text);
		features_set(kernel, FEATURE_BPF_RINGS, state, why.text);
	} else if (kernel->machine.in_pid_namespace) {
		features_set(kernel, FEATURE_PERF_RINGS, FEATURE_ON,
			     "recorders outside this PID namespace are not visible");
	}
	return true;
}

static void close_rings(void *self)
{
	struct other_rings *rings = self;

	if (!rings->kernel)
		return;
	rings_bpf__destroy(rings->skeleton);
	tracker_free(rings->tracker);
	map_clear(&rings->holders);
	free(rings->pids.v);
}

static void keep(void *all_found, const void *found)
{
	memcpy(list_add(NULL, (found_list *)all_found), found, sizeof(struct found_ring));
}

static void find(const struct bpf_program *program, int pid, found_list *all_found)
{
	loader_iterate(program, pid, sizeof(struct found_ring), keep, all_found);
}

static void add_pid(int_list *pids, int pid)
{
	list_each(known, pids)
		if (*known == pid)
			return;
	if (pid > 0)
		*list_add(NULL, pids) = pid;
}

/* Takes the processes that a context switch or a tick has seen to own a perf event. */
static void take_owners(struct other_rings *rings)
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
static void find_descriptors(struct other_rings *rings, bool walk, found_list *all_found)
{
	const struct rings_bpf *skeleton = rings->skeleton;
	uint64_t before = clock_read(CLOCK_THREAD_CPUTIME_ID);

	if (walk) {
		find(skeleton->progs.find_files, 0, all_found);
		rings->next_walk =
			clock_now() + WALK_SHARE * (clock_read(CLOCK_THREAD_CPUTIME_ID) - before);
		return;
	}
	take_owners(rings);
	list_each(pid, &rings->pids)
		find(skeleton->progs.find_files, *pid, all_found);
}

/* The table is that of slots.bpf.h. A ring that is not in it has had no write. */
static struct ring_writes writes_to(const struct other_rings *rings, uint32_t id)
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

static void note_bpf_ring(struct other_rings *rings, const struct found_ring *ring,
			  const struct holder *holder)
{
	uint32_t key = (uint32_t)ring->id;
	struct ring_writes writes = writes_to(rings, key);
	char id[32];

	snprintf(id, sizeof(id), "bpf:%u", key);
	tracker_note(rings->tracker,
		     &(struct ring_reading){ .kind = RING_BPF,
					     .pid = holder->pid ? holder->pid : NONE,
					     .id = id,
					     .name = ring->name,
					     .comm = holder->comm,
					     .reader_stopped = holder->stopped,
					     .cpu = NONE,
					     .size = ring->size,
					     .used = ring->head - ring->tail,
					     .counters = { .produced = writes.tried,
							   .delivered = UNKNOWN,
							   .dropped = writes.failed,
							   .bytes = ring->head } });
}

static struct holder *holder_of(struct map *holders, const struct found_ring *found)
{
	return map_get(holders, (uint64_t[2]){ found->kind == FOUND_PERF_EVENT, found->id });
}

/* Fills `holders` for this scan, from those of the last where a ring has not changed hands. */
static void note_descriptors(struct other_rings *rings, const found_list *all_found,
			     struct map *holders)
{
	struct map buffers = MAP_OF(uint64_t, bool);

	rings->pids.n = 0;
	list_each(found, all_found) {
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

		perf_note_event(rings->tracker, found, holder, !*spoken_for);
		*spoken_for = true;
	}
	map_clear(&buffers);
}

/* Maps are found without their holders, so a new one calls for a walk of all descriptors. */
static void scan_with_bpf(struct other_rings *rings)
{
	struct map holders = MAP_OF(uint64_t[2], struct holder);
	found_list maps = { 0 }, descriptors = { 0 };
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

static void scan(struct other_rings *rings)
{
	if (rings->skeleton)
		scan_with_bpf(rings);
	if (kernel_has(rings->kernel, FEATURE_FTRACE_RINGS))
		ftrace_scan(rings->skeleton, &rings->kernel->machine.present, rings->tracker);
	tracker_settle(rings->tracker, clock_now());
	rings->next_scan = clock_now() + SCAN_NS;
}

/* The first scan finds what was counted before the start, which belongs to no frame. */
static void arm(void *self, struct collection *collection)
{
	if (!collection->origin)
		scan(self);
}

static uint64_t step(void *self, struct collection *collection)
{
	struct other_rings *rings = self;

	if (clock_now() >= rings->next_scan)
		scan(rings);
	return rings->next_scan;
}

static void read_rings(void *self, struct reading *reading)
{
	struct other_rings *rings = self;

	if (reading->discarded)
		return;
	scan(rings);
	tracker_report(rings->tracker, reading->frame, reading->arena);
}

const struct instrument other_rings_instrument = {
	.size = sizeof(struct other_rings),
	.load = load,
	.arm = arm,
	.read = read_rings,
	.step = step,
	.close = close_rings,
};
