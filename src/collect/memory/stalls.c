#include "collect/memory/stalls.h"

#include <assert.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collect/bpf/owners.h"
#include "collect/bpf/row_buffers.h"
#include "collect/threads/file_names.h"

#include "stalls.skel.h"

static_assert(SAME(STALLED_RECLAIM, STALL_RECLAIM) &&
		      SAME(STALLED_CGROUP_RECLAIM, STALL_CGROUP_RECLAIM) &&
		      SAME(STALLED_COMPACTION, STALL_COMPACTION) &&
		      SAME(STALLED_SWAP_IN, STALL_SWAP_IN) && SAME(STALLED_FAULT, STALL_FAULT) &&
		      SAME(STALLED_KINDS, STALL_KINDS),
	      "kinds");
static_assert(SAME(STALL_RECLAIM, LIMIT_MACHINE) && SAME(STALL_CGROUP_RECLAIM, LIMIT_CGROUP),
	      "limits");

/* A kernel without cgroups of memory, or without compaction, has no such stalls. */
const struct object_hook stall_hooks[] = {
	{ "mm_vmscan_direct_reclaim_end", "reclaim_end" },
	{ "mm_vmscan_direct_reclaim_begin", "stall_begin" },
	{ "mm_vmscan_memcg_reclaim_end", "cgroup_reclaim_end", .optional = true },
	{ "mm_vmscan_memcg_reclaim_begin", "stall_begin", .optional = true },
	{ "mm_compaction_end", "compaction_end", .optional = true },
	{ "mm_compaction_begin", "stall_begin", .optional = true },
	{ "mark_victim" },
	{ 0 },
};

int stalls_load(struct stalls *stalls, struct kernel *kernel)
{
	struct stalls_bpf *skeleton = stalls->skeleton =
		OBJECT_OPEN(stalls->object, kernel, stalls);
	uint32_t threads = 8192 + 64 * kernel->constants.cpu_limit;

	if (!skeleton)
		return errno;
	skeleton->rodata->thread_sets = threads / CACHE_WAYS;
	loader_drop(PROGRAMS(kernel->names_oom_victims ? skeleton->progs.note_kill_by_pid
						       : skeleton->progs.note_kill));

	const __typeof__(skeleton->maps) *maps = &skeleton->maps;

	return object_load(
		stalls->object,
		OBJECT_MAPS(
			{ maps->stalling_threads, threads, &stalls->threads },
			{ maps->stall_tags, 2 * STALL_SETS, &stalls->tags },
			{ maps->stall_rows, 2 * slots_in(STALL_SETS), &stalls->rows },
			{ maps->cgroup_tags, 2 * CGROUP_NAME_SETS, &stalls->cgroup_tags },
			{ maps->cgroup_names, 2 * slots_in(CGROUP_NAME_SETS), &stalls->cgroups },
			{ maps->kills, KILLS_KEPT, &stalls->kills }));
}

/* The link closes the event. */
static int attach_to_faults(struct stalls *stalls, struct bpf_program *program, uint64_t event,
			    int cpu)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = PERF_TYPE_SOFTWARE,
					.config = event,
					.sample_period = 1,
					.sample_type = PERF_SAMPLE_ADDR,
					.disabled = 1 };
	int fd = (int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0)
		return errno == ENODEV ? 0 : errno; /* the CPU has just gone */
	if (loader_keep(&stalls->object->loader, program,
			bpf_program__attach_perf_event(program, fd))) {
		*list_add(NULL, &stalls->fault_events) = fd;
		return 0;
	}

	int code = errno;

	close(fd);
	return code;
}

int stalls_start(struct stalls *stalls, struct kernel *kernel)
{
	const struct object_hook kills[] = {
		{ "mark_victim", kernel->names_oom_victims ? "note_kill" : "note_kill_by_pid" },
		{ 0 }
	};
	const __typeof__(stalls->skeleton->progs) *programs = &stalls->skeleton->progs;
	int code = object_attach(stalls->object, stall_hooks);

	code = code ? code : object_attach(stalls->object, kills);
	cpuset_each(cpu, &kernel->machine.online) {
		if (!code)
			code = attach_to_faults(stalls, programs->major_fault_end,
						PERF_COUNT_SW_PAGE_FAULTS_MAJ, cpu);
		if (!code)
			code = attach_to_faults(stalls, programs->fault_begin,
						PERF_COUNT_SW_PAGE_FAULTS, cpu);
	}
	return code;
}

/* A fault that began unseen must not be timed from its thread's last one. */
static void forget_faults(struct stalls *stalls)
{
	size_t count = (size_t)stalls->skeleton->rodata->thread_sets * CACHE_WAYS;

	for (struct stalling_thread *thread = stalls->threads; thread < stalls->threads + count;
	     thread++)
		__atomic_store_n(&thread->fault_ns, 0, __ATOMIC_RELAXED);
}

void stalls_time_faults(struct stalls *stalls, bool on)
{
	if (on)
		forget_faults(stalls);
	list_each(fd, &stalls->fault_events)
		ioctl(*fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

struct stall_reading {
	struct stalls *stalls;
	struct reading *reading;
};

static const char *cgroup_named(const struct path_names *names, struct arena *arena)
{
	struct path_names whole = *names;

	whole.inner_length = 0;
	return file_names_path(&whole, arena);
}

static void take_row(void *context, size_t slot)
{
	const struct stall_reading *own = context;
	struct stall_row *row = &own->stalls->rows[slot];
	struct arena *arena = own->reading->arena;
	struct memory_stall *stall = list_add(arena, &own->reading->frame->memory_use.stalls);

	stall->process = process_of(&row->owner);
	stall->cgroup =
		row->cgroup ? cgroup_named(&own->stalls->cgroups[row->cgroup - 1], arena) : NULL;
	memcpy(stall->count, row->count, sizeof(stall->count));
	memcpy(stall->ns, row->ns, sizeof(stall->ns));
	*row = (struct stall_row){ 0 };
}

static void forget_cgroup(void *context, size_t slot)
{
	struct path_names *names = &((struct stalls *)context)->cgroups[slot];

	names->length = names->inner_length = 0;
}

/* Each thread of a victim that asks for memory is marked too. */
static void take_kill(const struct kill *raw, struct reading *reading)
{
	struct memory_use *use = &reading->frame->memory_use;
	struct oom_kill kill = { process_of(&raw->victim), process_of(&raw->by),
				 (int64_t)(raw->time_ns - reading->origin),
				 raw->rss_pages ? (uint64_t)raw->rss_pages * (uint64_t)getpagesize()
						: UNKNOWN,
				 (int)raw->last_reclaim - 1 };

	list_each(earlier, &use->kills)
		if (kill.process.pid != NONE && earlier->process.pid == kill.process.pid)
			return;
	list_each(task, &reading->frame->tasks) {
		if (kill.process.comm[0] || task->tid != kill.process.pid || task->tid == NONE)
			continue;
		kill.process = (struct process){ task->pid, .followed = task->command };
		memcpy(kill.process.comm, task->process, COMM_SIZE);
	}
	if (kill.limit == LIMIT_CGROUP)
		kill.cgroup = cgroup_named(&raw->cgroup, reading->arena);
	*list_add(reading->arena, &use->kills) = kill;
}

static void take_kills(struct stalls *stalls, struct reading *reading)
{
	uint64_t count = __atomic_load_n(&stalls->skeleton->bss->kill_count, __ATOMIC_SEQ_CST);

	if (count - stalls->kills_taken > KILLS_KEPT) {
		reading->frame->memory_use.kills_rest = count - KILLS_KEPT - stalls->kills_taken;
		stalls->kills_taken = count - KILLS_KEPT;
	}
	for (; stalls->kills_taken < count; stalls->kills_taken++) {
		struct kill *kill = &stalls->kills[stalls->kills_taken % KILLS_KEPT];

		if (!__atomic_load_n(&kill->time_ns, __ATOMIC_SEQ_CST))
			return;
		take_kill(kill, reading);
		kill->time_ns = 0;
	}
}

void stalls_read(struct stalls *stalls, struct reading *reading)
{
	size_t rows = slots_in(STALL_SETS), names = slots_in(CGROUP_NAME_SETS);

	slots_drain(stalls->tags, reading->bank * rows, rows, take_row,
		    &(struct stall_reading){ stalls, reading });
	slots_drain(stalls->cgroup_tags, reading->bank * names, names, forget_cgroup, stalls);
	take_kills(stalls, reading);
}

void stalls_close(struct stalls *stalls)
{
	object_close(stalls->object);
	free(stalls->fault_events.v);
}
