/* Times what tasks lose to a shortage of memory, and notes who is killed for it. */
#include "bpf/common/arch.bpf.h"
#include "bpf/common/areas.bpf.h"
#include "bpf/common/cache.bpf.h"
#include "bpf/common/meter.bpf.h"
#include "bpf/common/no_locks.bpf.h"
#include "bpf/common/owner.bpf.h"
#include "bpf/common/paths.bpf.h"
#include "bpf/common/slots.bpf.h"
#include "bpf/memory/stalls.h"

#define TMPFS_MAGIC 0x01021994
#define NEAR_LIMIT_PCT 90

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
	__s64 counter;
} atomic_long_t;

struct page_counter {
	atomic_long_t usage;
	unsigned long high, max;
};

struct mem_cgroup {
	struct page_counter memory;
};

/* Linux 6.2 made counters for each CPU of these. */
struct percpu_counter {
	__s64 count;
};

struct mm_struct___6_2 {
	struct percpu_counter rss_stat[4];
};

struct mm_rss_stat {
	atomic_long_t count[4];
};

struct mm_struct___6_1 {
	struct mm_rss_stat rss_stat;
};

#pragma clang attribute pop

enum cgroup_subsys_id { memory_cgrp_id };
enum { FILE_PAGES, ANONYMOUS_PAGES, SWAP_ENTRIES, SHARED_PAGES };

const volatile __u32 thread_sets;

MAPPED_ARRAY(stalling_threads, struct stalling_thread);
MAPPED_ARRAY(stall_tags, struct slot_set); /* the first bank's, then the second's */
MAPPED_ARRAY(stall_rows, struct stall_row);
MAPPED_ARRAY(cgroup_tags, struct slot_set); /* likewise */
MAPPED_ARRAY(cgroup_names, struct path_names);
MAPPED_ARRAY(kills, struct kill); /* a ring */

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct tree_search);
} tree_searches SEC(".maps");

__u64 kill_count;

static __always_inline struct stalling_thread *take_thread(__u64 now)
{
	return cache_take(&stalling_threads, thread_sets, bpf_get_current_task(), now,
			  sizeof(struct stalling_thread));
}

static __always_inline struct stalling_thread *find_thread(void)
{
	return cache_find(&stalling_threads, thread_sets, bpf_get_current_task());
}

__noinline int is_near_limit(__u64 address)
{
	struct mem_cgroup *group = (void *)address;
	__u64 usage = (__u64)BPF_CORE_READ(group, memory.usage.counter) * 100 / NEAR_LIMIT_PCT;

	return usage >= BPF_CORE_READ(group, memory.max) ||
	       usage >= BPF_CORE_READ(group, memory.high);
}

/* The tracepoints do not say whose limit it is. It is the nearest that is full, or else the own. */
__noinline __u64 limiting_cgroup(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct css_set *groups = BPF_CORE_READ(task, cgroups);
	struct cgroup_subsys_state *own = NULL;

	if (!bpf_core_enum_value_exists(enum cgroup_subsys_id, memory_cgrp_id))
		return 0;
	bpf_probe_read_kernel(&own, sizeof(void *),
			      (void **)((char *)groups + bpf_core_field_offset(groups->subsys)) +
				      bpf_core_enum_value(enum cgroup_subsys_id, memory_cgrp_id));

	struct cgroup_subsys_state *state = own;

	for (int depth = 0; depth < CGROUP_DEPTH && state && !is_near_limit((__u64)state); depth++)
		state = BPF_CORE_READ(state, parent);
	state = state ? state : own;
	return (__u64)BPF_CORE_READ(state, cgroup);
}

/* Returns the cgroup above it, or 0. */
__noinline __u64 add_cgroup_name(struct path_names *path, __u64 address)
{
	struct cgroup *cgroup = (void *)address;
	struct cgroup *above = BPF_CORE_READ(cgroup, self.parent, cgroup);
	__u64 length = path ? path->length : PATH_NAMES_MAX;

	barrier_var(length);
	if (!above || !path || length >= PATH_NAMES_MAX)
		return 0;

	long size = bpf_probe_read_kernel_str(path->names + length, PATH_NAME_MAX,
					      BPF_CORE_READ(cgroup, kn, name));

	path->length = length + (size > 0 ? size : 0);
	return (__u64)above;
}

/* The memory controller may be in cgroup v1, and the cgroup may be gone when the frame ends. */
__noinline int name_cgroup(struct path_names *path, __u64 cgroup)
{
	for (int depth = 0; depth < CGROUP_DEPTH && cgroup; depth++)
		cgroup = add_cgroup_name(path, cgroup);
	return 0;
}

/* Returns its slot. inner_length has no other use here, and marks the name as taken. */
__noinline int note_cgroup(__u32 bank)
{
	__u64 cgroup = limiting_cgroup();
	int slot = cgroup ? slot_of(&cgroup_tags, bank * CGROUP_NAME_SETS, CGROUP_NAME_SETS, cgroup,
				    true)
			  : NO_SLOT;
	struct path_names *path = element(&cgroup_names, slot);

	if (path && !__sync_lock_test_and_set(&path->inner_length, 1))
		name_cgroup(path, cgroup);
	return slot;
}

__noinline int count_stall(__u64 kind, __u64 ns)
{
	struct owner owner = {};
	struct scope scope;

	if (!scope_enter(&scope))
		return 0;
	current_owner(&owner);

	struct stall_row *row =
		element(&stall_rows, slot_of(&stall_tags, scope.bank * STALL_SETS, STALL_SETS,
					     tag_of_owner(&owner) | 1, scope.settings->memory));

	barrier_var(kind);
	if (row && kind < STALLED_KINDS) {
		row->owner = owner;
		add(row->count[kind], 1);
		add(row->ns[kind], ns);
		if (kind == STALLED_CGROUP_RECLAIM && !row->cgroup)
			row->cgroup = note_cgroup(scope.bank) + 1;
	} else if (scope.settings->memory) {
		add(scope.counts->full[FULL_MEMORY], 1);
	}
	scope_leave(&scope);
	return 0;
}

HOOK("raw_tp", stall_begin)
{
	__u64 now = bpf_ktime_get_ns();
	struct stalling_thread *thread = take_thread(now);

	if (thread)
		thread->reclaim_ns = now;
}

__noinline int end_reclaim(__u64 kind)
{
	struct stalling_thread *thread = find_thread();

	if (!thread || !thread->reclaim_ns)
		return 0;

	__u64 ns = bpf_ktime_get_ns() - thread->reclaim_ns;

	thread->reclaim_ns = 0;
	if (thread->fault_ns)
		thread->fault_ns += ns;
	if (kind != STALLED_COMPACTION)
		thread->last_reclaim = kind + 1;
	else if (bpf_get_current_task_btf()->flags & PF_KTHREAD) /* nobody waits for kcompactd */
		return 0;
	return count_stall(kind, ns);
}

PROGRAM("raw_tp", reclaim_end, end_reclaim(STALLED_RECLAIM))
PROGRAM("raw_tp", cgroup_reclaim_end, end_reclaim(STALLED_CGROUP_RECLAIM))
PROGRAM("raw_tp", compaction_end, end_reclaim(STALLED_COMPACTION))

/* Only perf's events of faults exist on both architectures. This one comes at each one's start. */
HOOK("perf_event", fault_begin)
{
	__u64 now = bpf_ktime_get_ns();
	struct stalling_thread *thread = take_thread(now);

	if (thread)
		thread->fault_ns = now;
}

/* What has no file, or one of tmpfs, can have come only from swap. */
__noinline int is_swap_at(__u64 address)
{
	struct mm_struct *mm = BPF_CORE_READ(bpf_get_current_task_btf(), mm);
	struct tree_search *search = element(&tree_searches, 0);
	struct vm_area_struct *area = search ? search_tree(search, mm, address) : NULL;
	struct file *file = BPF_CORE_READ(area, vm_file);

	return area && BPF_CORE_READ(area, vm_mm) == mm &&
	       (!file || BPF_CORE_READ(file, f_inode, i_sb, s_magic) == TMPFS_MAGIC);
}

/* And this one at the end of each major fault. */
HOOK("perf_event", major_fault_end)
{
	struct stalling_thread *thread = find_thread();
	__u64 address = ((struct bpf_perf_event_data *)ctx)->addr, now = bpf_ktime_get_ns();

	if (!thread || !thread->fault_ns || thread->fault_ns > now)
		return;
	count_stall(is_swap_at(address) ? STALLED_SWAP_IN : STALLED_FAULT, now - thread->fault_ns);
	thread->fault_ns = 0;
}

#define RESIDENT_PAGES(mm, before, after)                   \
	(BPF_CORE_READ(mm, before[FILE_PAGES].after) +      \
	 BPF_CORE_READ(mm, before[ANONYMOUS_PAGES].after) + \
	 BPF_CORE_READ(mm, before[SHARED_PAGES].after))

static __always_inline __s64 resident_pages(struct mm_struct *mm)
{
	if (bpf_core_type_exists(struct mm_rss_stat))
		return RESIDENT_PAGES((struct mm_struct___6_1 *)mm, rss_stat.count, counter);
	return RESIDENT_PAGES((struct mm_struct___6_2 *)mm, rss_stat, count);
}

/* The task that has run out of memory has just failed to reclaim, for its cgroup or the machine. */
__noinline int note_shortage(struct kill *kill)
{
	const struct stalling_thread *thread = find_thread();

	if (!kill)
		return 0;
	current_owner(&kill->by);
	kill->last_reclaim = thread ? thread->last_reclaim : 0;
	kill->cgroup.length = 0;
	if (kill->last_reclaim == STALLED_CGROUP_RECLAIM + 1)
		name_cgroup(&kill->cgroup, limiting_cgroup());
	(void)__sync_lock_test_and_set(&kill->time_ns, bpf_ktime_get_ns());
	return 0;
}

static __always_inline struct kill *next_kill(void)
{
	return element(&kills, __sync_fetch_and_add(&kill_count, 1) % KILLS_KEPT);
}

/* A task that is exiting anyway is marked too, so that it can have memory for that. */
HOOK("tp_btf/mark_victim", note_kill)
{
	struct control *shared = element(&control, 0);
	struct task_struct *task = (void *)ctx[0];
	struct kill *kill = shared && !(task->flags & PF_EXITING) ? next_kill() : NULL;

	if (!kill)
		return;

	__s64 pages = resident_pages(BPF_CORE_READ(task, mm));

	describe_owner(&kill->victim, shared, task);
	kill->rss_pages = pages > 0 ? pages : 0;
	note_shortage(kill);
}

/* Older kernels give only a pid of the first namespace. */
HOOK("raw_tp", note_kill_by_pid)
{
	struct kill *kill = next_kill();

	if (!kill)
		return;
	kill->victim = (struct owner){ .pid = constants.in_pid_namespace ? 0 : ctx[0] };
	kill->rss_pages = 0;
	note_shortage(kill);
}
