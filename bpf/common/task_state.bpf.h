/* The one reading of a thread's state from the scheduler's own fields. */
#pragma once

#include "bpf/common/shared.bpf.h"

#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_STOPPED 0x4
#define TASK_TRACED 0x8
#define TASK_DEAD 0x80

/* The kernel's state in one byte, as /proc/PID/stat has it. A task that is being woken runs. */
static __always_inline __u8 state_bits_of(struct task_struct *task)
{
	__u32 state = task->__state;

	return state % 16 | state / TASK_NOLOAD % 2 * NO_LOAD | state / TASK_PARKED % 2 * PARKED |
	       (state / TASK_RTLOCK_WAIT | state / TASK_FROZEN) % 2 * ASLEEP_DEEPLY;
}

/* A DOING_ value, for one that is off its CPU. If another CPU has begun to wake it, the scheduler's
 * own note says how it slept. */
static __always_inline __u32 state_of(struct task_struct *task)
{
	__u32 state = task->__state;

	if (!state)
		return DOING_RUNNABLE;
	if (state & TASK_DEAD)
		return DOING_DEAD;
	/* cgroup v2 freezes a task in a plain sleep. A parent in vfork has the same mark. */
	if (state & (TASK_STOPPED | TASK_TRACED | TASK_FROZEN) ||
	    /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): libbpf knows its size */
	    (BPF_CORE_READ_BITFIELD(task, frozen) &&
	     !(state & (TASK_UNINTERRUPTIBLE | TASK_WAKING))))
		return DOING_STOPPED;
	if (state & TASK_RTLOCK_WAIT)
		return DOING_UNINTERRUPTIBLE;
	if (state & TASK_WAKING
		    ? !BPF_CORE_READ_BITFIELD_PROBED(task, sched_contributes_to_load)
		    : (state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) != TASK_UNINTERRUPTIBLE)
		return DOING_SLEEP;
	return BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait) ? DOING_DISK : DOING_UNINTERRUPTIBLE;
}

/* Of a task that was runnable as it left that CPU. Out of its quota, it loses nothing to others. */
static __always_inline bool could_run(__u64 address, __u32 cpu)
{
	struct task_struct *task = (void *)address;

	if (BPF_CORE_READ(task, thread_info.cpu) != cpu ||
	    !BPF_CORE_READ_BITFIELD_PROBED(task, on_rq))
		return false;
	/* SCHED_DEADLINE, which stays queued between its periods. */
	if (BPF_CORE_READ(task, prio) < 0)
		return !BPF_CORE_READ_BITFIELD_PROBED(task, dl.dl_throttled);
	return !bpf_core_field_exists(struct cfs_rq, throttle_count) ||
	       BPF_CORE_READ(task, prio) < MAX_RT_PRIO ||
	       !BPF_CORE_READ(task, se.cfs_rq, throttle_count);
}
