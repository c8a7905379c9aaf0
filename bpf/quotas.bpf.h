/*
 * A clock for each run queue that has a CPU quota, which runs while that is throttled. The kernel
 * has no tracepoint for this, so a queue is looked at whenever one of its tasks comes or goes.
 * That holds both where a whole queue is taken off its CPU and, from Linux 6.18, each task by
 * itself.
 */
#pragma once

#include "wait_sums.bpf.h"

MAPPED_ARRAY(quota_tags, struct slot_set);	/* by the queue's address */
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

/* The quota that has run out may be that of a cgroup further up. */
__noinline int find_throttler(struct quota *quota, __u64 entity_address)
{
	struct sched_entity *entity = (void *)entity_address;

	if (!bpf_core_field_exists(struct cfs_rq, throttle_count))
		return 0;
	for (int depth = 0; quota && entity && depth < CGROUP_DEPTH; depth++) {
		struct cfs_rq *queue = BPF_CORE_READ(entity, cfs_rq);

		if (BPF_CORE_READ_BITFIELD_PROBED(queue, throttled)) {
			struct task_group *group = BPF_CORE_READ(queue, tg);
			struct cgroup *cgroup = BPF_CORE_READ(group, css.cgroup);

			quota->group = (__u64)group;
			quota->cgroup = BPF_CORE_READ(cgroup, kn, id);
			return name_cgroup((__u64)cgroup, quota->cgroup);
		}
		entity = BPF_CORE_READ(entity, parent);
	}
	return 0;
}

/* A queue is let go when its quota's period begins anew, which may be well before its task runs. */
static __always_inline __u64 time_of_release(const struct quota *quota, const struct moment *moment)
{
	struct task_group *group = (void *)quota->group;
	__u64 refilled = BPF_CORE_READ(group, cfs_bandwidth.period_timer._softexpires) -
			 BPF_CORE_READ(group, cfs_bandwidth.period);

	if (refilled <= quota->since_ns || refilled > moment->now)
		return moment->now;
	return later(refilled, moment->start_ns);
}

/* Starts or stops the clock, and returns the quota's slot plus 1. */
__noinline int observe_quota(const struct moment *moment, __u64 entity, __u32 from_idle)
{
	if (!moment || !bpf_core_field_exists(struct cfs_rq, throttle_count))
		return 0;

	struct cfs_rq *queue = BPF_CORE_READ((struct sched_entity *)entity, cfs_rq);
	int slot = slot_of(&quota_tags, 0, wait_limits.quota_sets, (__u64)queue, true);
	bool throttled = BPF_CORE_READ(queue, throttle_count);
	struct quota *quota = element(&quotas, slot);

	if (!quota) {
		if (throttled)
			count_full(moment, FULL_WAITERS);
		return 0;
	}
	if (throttled == !!quota->since_ns)
		return slot + 1;
	if (quota->epoch_seen != moment->epoch_seen) {
		quota->at_start_ns = quota_clock(quota, moment->start_ns);
		(void)__sync_lock_test_and_set(&quota->epoch_seen, moment->epoch_seen);
	}
	if (throttled) {
		find_throttler(quota, entity);
		quota->since_ns = moment->now;
	} else {
		/* A CPU that has stayed idle has kept nobody waiting. */
		quota->total_ns = quota_clock(quota, from_idle ? moment->now
							       : time_of_release(quota, moment));
		quota->since_ns = 0;
	}
	return slot + 1;
}

/* The nearest quota at or above the task's own queue, as its slot plus 1; 0 if it has none. */
static __always_inline __u32 quota_of(const struct moment *moment, struct task_struct *task,
				      bool from_idle)
{
	struct sched_entity *entity = &task->se;

	/* A real-time task is in its cgroup too, but takes nothing from this quota. */
	if (!bpf_core_field_exists(struct cfs_rq, throttle_count) || task->prio < MAX_RT_PRIO)
		return 0;
	for (int depth = 0; depth < QUOTA_DEPTH && entity->parent; depth++) {
		if (entity->cfs_rq->runtime_enabled)
			return observe_quota(moment, as_number(entity), from_idle);
		entity = entity->parent;
	}
	return 0;
}

/* Notes which quota a runnable spell is under, and how its clock stands. */
static __always_inline void join_quota(struct spell *spell, __u32 quota_slot)
{
	const struct quota *quota = quota_slot ? element(&quotas, quota_slot - 1) : NULL;

	spell->quota = quota_slot;
	spell->quota_clock = quota ? quota_clock(quota, spell->since_ns) : 0;
}
