/*
 * A clock for each run queue that has a CPU quota, which runs while that is throttled. The kernel
 * has no tracepoint for this, so a queue is looked at whenever one of its tasks comes or goes.
 * That holds both where a whole queue is taken off its CPU and, from Linux 6.18, each task by
 * itself.
 */
#pragma once

#include "bpf/waits/wait_sums.bpf.h"

#define HAS_QUOTAS bpf_core_field_exists(struct cfs_rq, throttle_count)

MAPPED_ARRAY(quota_tags, struct slot_set);	/* by the cgroup's address and the CPU */
MAPPED_ARRAY(quota_name_tags, struct slot_set); /* by the cgroup's id */
MAPPED_ARRAY(quota_names, struct quota_name);

__noinline int name_cgroup(__u64 address, __u64 id)
{
	struct quota_name *name =
		element(&quota_names, slot_of(&quota_name_tags, 0, QUOTA_NAME_SETS, id, true));
	struct cgroup *cgroup = (void *)address;

	if (!name || name->ready)
		return 0;
	for (int depth = 0; depth < QUOTA_DEPTH && BPF_CORE_READ(cgroup, self.parent); depth++) {
		bpf_probe_read_kernel_str(name->folders[depth], sizeof(name->folders[0]),
					  BPF_CORE_READ(cgroup, kn, name));
		cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
	}
	name->cut = !!BPF_CORE_READ(cgroup, self.parent);
	(void)__sync_lock_test_and_set(&name->ready, true);
	return 0;
}

static __always_inline int note_throttler(struct quota *quota, struct task_group *group)
{
	struct cgroup *cgroup = BPF_CORE_READ(group, css.cgroup);

	quota->group = (__u64)group;
	quota->cgroup = BPF_CORE_READ(cgroup, kn, id);
	return name_cgroup((__u64)cgroup, quota->cgroup);
}

/* The quota that has run out may be that of a cgroup further up. */
__noinline int find_throttler(struct quota *quota, __u64 entity_address)
{
	struct sched_entity *entity = (void *)entity_address;

	if (!HAS_QUOTAS)
		return 0;
	for (int depth = 0; quota && entity && depth < CGROUP_DEPTH; depth++) {
		struct cfs_rq *queue = BPF_CORE_READ(entity, cfs_rq);

		if (BPF_CORE_READ_BITFIELD_PROBED(queue, throttled))
			return note_throttler(quota, BPF_CORE_READ(queue, tg));
		entity = BPF_CORE_READ(entity, parent);
	}
	return 0;
}

/*
 * A queue is let go when its quota's period begins anew, which may be well before its task runs.
 * That timer can be late, but while the CPU has stayed idle it has kept nobody waiting.
 */
static __always_inline __u64 time_of_release(const struct quota *quota,
					     const struct event_time *event_time,
					     const struct wait_cpu *cpu)
{
	struct task_group *group = (void *)quota->group;
	__u64 refilled = BPF_CORE_READ(group, cfs_bandwidth.period_timer._softexpires) -
			 BPF_CORE_READ(group, cfs_bandwidth.period);

	if (refilled <= quota->since_ns || refilled > event_time->now)
		return event_time->now;
	return earlier(later(later(refilled, cpu->idle_until_ns), event_time->start_ns),
		       event_time->now);
}

static __always_inline void before_change(struct quota *quota, const struct event_time *event_time)
{
	if (quota->epoch_seen == event_time->epoch_seen)
		return;
	quota->at_start_ns = quota_clock(quota, event_time->start_ns);
	(void)__sync_lock_test_and_set(&quota->epoch_seen, event_time->epoch_seen);
}

/* A timer may do this while another CPU does, and then only one of them finds the clock running. */
static __always_inline void stop_clock(struct quota *quota, const struct event_time *event_time,
				       __u64 when)
{
	before_change(quota, event_time);

	__u64 since = __sync_lock_test_and_set(&quota->since_ns, 0);

	if (!since || when <= since)
		return;
	add(quota->total_ns, when - since);
	quota->released_ns = when;
}

static __always_inline int quota_slot(__u64 group, __u32 cpu)
{
	return slot_of(&quota_tags, 0, wait_limits.quota_sets, slot_mix(slot_mix(1, group), cpu),
		       true);
}

/*
 * Adds a throttled queue to the list for which that CPU's timers call recheck_quota(). If the list
 * is full, the queue displaces another. That one's clock then runs on through any period in which
 * none of its tasks gets a turn.
 */
__noinline int watch_quota(__u32 cpu_number, __u32 slot)
{
	struct wait_cpu *cpu = element(&wait_cpus, cpu_number);

	for (__u32 i = 0; cpu && i <= WATCHED_QUOTAS; i++) {
		__u32 *watched = &cpu->throttled[(slot + i) % WATCHED_QUOTAS];

		if (!*watched || *watched == slot + 1 || i == WATCHED_QUOTAS) {
			*watched = slot + 1;
			break;
		}
	}
	return 0;
}

/* Starts or stops the clock of that entity's queue, and returns its slot plus 1. */
__noinline __u32 observe_quota(const struct event_time *event_time, __u64 entity, __u32 cpu_number)
{
	if (!event_time || !HAS_QUOTAS)
		return 0;

	struct cfs_rq *queue = BPF_CORE_READ((struct sched_entity *)entity, cfs_rq);
	__u64 group = (__u64)BPF_CORE_READ(queue, tg);
	__u32 slot = quota_slot(group, cpu_number);
	bool throttled = BPF_CORE_READ(queue, throttle_count);
	struct wait_cpu *cpu = element(&wait_cpus, cpu_number);
	struct quota *quota = element(&quotas, slot);

	if (!quota || !cpu) {
		if (throttled)
			count_full(event_time, FULL_WAITS);
		return 0;
	}
	quota->queue = (__u64)queue;
	quota->own_group = group;
	quota->epoch_used = event_time->epoch_seen;
	if (throttled && !quota->since_ns) {
		before_change(quota, event_time);
		find_throttler(quota, entity);
		quota->since_ns = event_time->now;
		watch_quota(cpu_number, slot);
	} else if (!throttled && quota->since_ns) {
		stop_clock(quota, event_time, time_of_release(quota, event_time, cpu));
	}
	return slot + 1;
}

/* Whether the kernel would throttle that queue as soon as a task joined it. */
static __always_inline bool is_empty_and_spent(struct cfs_rq *queue)
{
	if (!bpf_core_field_exists(struct cfs_rq, curr))
		return false;

	__s64 left = BPF_CORE_READ(queue, runtime_remaining) +
		     (__s64)BPF_CORE_READ(queue, tg, cfs_bandwidth.runtime);

	return left <= 0 && BPF_CORE_READ(queue, runtime_enabled) && !BPF_CORE_READ(queue, curr);
}

/*
 * For a queue that has been let go and then gets no turn, so that none of its tasks has an event.
 * The timer may also come between predict_throttling() and the throttling.
 */
__noinline int recheck_quota(const struct event_time *event_time, __u32 *watched)
{
	if (!event_time || !watched || !*watched || !HAS_QUOTAS)
		return 0;

	struct quota *quota = element(&quotas, *watched - 1);
	struct wait_cpu *cpu = element(&wait_cpus, event_time->cpu);

	if (cpu && quota && quota->since_ns) {
		struct cfs_rq *queue = (void *)quota->queue;

		if (BPF_CORE_READ(queue, throttle_count) || is_empty_and_spent(queue))
			return 0;
		stop_clock(quota, event_time, time_of_release(quota, event_time, cpu));
	}
	*watched = 0;
	return 0;
}

/* A sibling cgroup can use up a quota further up, and none of this one's tasks would see that. */
__noinline __u64 observe_levels(const struct event_time *event_time, __u64 nearest, __u32 cpu)
{
	struct sched_entity *entity = (void *)nearest;
	__u64 furthest = 0, slots = observe_quota(event_time, nearest, cpu);

	for (int depth = 0;
	     HAS_QUOTAS && depth < QUOTA_DEPTH && (entity = BPF_CORE_READ(entity, parent)); depth++)
		if (BPF_CORE_READ(entity, cfs_rq, runtime_enabled))
			furthest = (__u64)entity;
	return furthest ? slots | (__u64)observe_quota(event_time, furthest, cpu) << 32 : slots;
}

/* Looks at the task's quotas. Returns the nearest one's slot plus 1, and above it the furthest's.
 */
static __always_inline __u64 quotas_of(const struct event_time *event_time,
				       struct task_struct *task)
{
	struct sched_entity *entity = &task->se;

	/* A real-time task is in its cgroup too, but takes nothing from this quota. */
	if (!HAS_QUOTAS || task->prio < MAX_RT_PRIO)
		return 0;
	for (int depth = 0; depth < QUOTA_DEPTH && entity->parent; depth++) {
		if (entity->cfs_rq->runtime_enabled)
			return observe_levels(event_time, as_number(entity), task->thread_info.cpu);
		entity = entity->parent;
	}
	return 0;
}

/* Notes which quotas a runnable interval is under, and how their clocks stand. */
__noinline int join_quotas(struct interval *interval, __u64 slots)
{
	for (int level = 0; interval && level < QUOTA_LEVELS; level++) {
		__u32 slot = level ? slots >> 32 : slots;
		const struct quota *quota = slot ? element(&quotas, slot - 1) : NULL;

		interval->quotas[level] = slot;
		interval->quota_clocks[level] = quota ? quota_clock(quota, interval->since_ns) : 0;
	}
	return 0;
}

/*
 * The event of a move comes before the task joins its new queue. If nothing runs there, and neither
 * that queue nor its cgroup has time left, the kernel then throttles it with no further event.
 */
__noinline int predict_throttling(const struct event_time *event_time, __u32 slot, __u32 cpu)
{
	struct quota *quota = element(&quotas, slot);

	if (!event_time || !quota || quota->since_ns || !HAS_QUOTAS ||
	    !bpf_core_field_exists(struct task_group, cfs_rq))
		return 0;

	struct task_group *group = (void *)quota->own_group;
	struct cfs_rq *queue;

	bpf_probe_read_kernel(&queue, sizeof(void *), BPF_CORE_READ(group, cfs_rq) + cpu);
	/* A kernel may keep the queues in something other than an array. */
	if (BPF_CORE_READ(queue, tg) != group || !is_empty_and_spent(queue))
		return 0;
	before_change(quota, event_time);
	note_throttler(quota, group);
	quota->queue = (__u64)queue;
	quota->since_ns = event_time->now;
	return watch_quota(cpu, slot);
}

/* The same cgroups' queues on the CPU that a task is moved to, in the form of quotas_of(). */
__noinline __u64 quotas_elsewhere(const struct event_time *event_time,
				  const struct interval *interval, __u32 cpu)
{
	__u64 slots = 0;

	for (int level = 0; interval && level < QUOTA_LEVELS; level++) {
		const struct quota *here = element(&quotas, interval->quotas[level] - 1);
		__u32 slot = here ? quota_slot(here->own_group, cpu) : NO_SLOT;
		struct quota *there = element(&quotas, slot);

		if (!here || !there)
			continue;
		there->own_group = here->own_group;
		there->epoch_used = here->epoch_used;
		predict_throttling(event_time, slot, cpu);
		slots |= (slot + 1ULL) << 32 * level;
	}
	return slots;
}
