/* Who a task is, in the viewer's terms. */
#pragma once

#include "bpf/common/shared.bpf.h"

#define CGROUP_DEPTH 32

static __always_inline struct upid number_at(struct pid *pid, __u32 level)
{
	char *numbers = (char *)pid + bpf_core_field_offset(struct pid, numbers);
	struct upid number = {};

	bpf_probe_read_kernel(&number, sizeof(number), numbers + level * sizeof(number));
	return number;
}

/* The thread's id in the viewer's PID namespace, or 0 if it has none there. */
static __always_inline __s32 viewer_tid(const struct control *shared, struct task_struct *task)
{
	if (!constants.in_pid_namespace)
		return task->pid;

	struct pid *pid = BPF_CORE_READ(task, thread_pid);

	if (BPF_CORE_READ(pid, level) < shared->pid_level)
		return 0;

	struct upid number = number_at(pid, shared->pid_level);

	return (__u64)number.ns == shared->pid_namespace ? number.nr : 0;
}

static __always_inline __s32 viewer_pid(const struct control *shared, struct task_struct *task)
{
	return constants.in_pid_namespace ? viewer_tid(shared, task->group_leader) : task->tgid;
}

static __always_inline void copy_comm(__u64 *to, struct task_struct *task)
{
	to[0] = *(__u64 *)&task->comm[0];
	to[1] = *(__u64 *)&task->comm[8];
}

/*
 * For a pointer in a task, and what lies behind it, off the hot paths. For each plain load of one,
 * on each path, the verifier of Linux 6.2 and later searches all the kernel's types several times,
 * which would double the time to start. Lockdown allows nothing but plain loads.
 */
#define FOLLOW(pointer, field)                                                    \
	({                                                                        \
		typeof(pointer) from = (pointer);                                 \
		constants.locked_down ? from->field : BPF_CORE_READ(from, field); \
	})

/* The next three are for a task that FOLLOW() has given. */
static __always_inline __s32 other_tid(const struct control *shared, struct task_struct *task)
{
	return constants.in_pid_namespace ? viewer_tid(shared, task) : FOLLOW(task, pid);
}

static __always_inline __s32 other_pid(const struct control *shared, struct task_struct *task)
{
	return constants.in_pid_namespace ? viewer_tid(shared, FOLLOW(task, group_leader))
					  : FOLLOW(task, tgid);
}

static __always_inline void copy_other_comm(__u64 *to, struct task_struct *task)
{
	if (constants.locked_down)
		copy_comm(to, task);
	else
		bpf_core_read(to, sizeof(task->comm), &task->comm);
}

/* The verifier of a kernel built with clang asks for the test, since its BTF has the __rcu tag. */
static __always_inline __u32 uid_of(struct task_struct *task)
{
	const struct cred *cred = FOLLOW(task, real_cred);

	return cred ? FOLLOW(cred, euid.val) : -1;
}

static __always_inline __u64 cgroup_of(struct task_struct *task)
{
	return constants.locked_down ? task->cgroups->dfl_cgrp->kn->id
				     : BPF_CORE_READ(task, cgroups, dfl_cgrp, kn, id);
}

static __always_inline bool in_cgroup(struct task_struct *task)
{
	struct cgroup_subsys_state *state = &task->cgroups->dfl_cgrp->self;

	for (int i = 0; i < CGROUP_DEPTH && state; i++, state = state->parent)
		if (state->cgroup->kn->id == constants.cgroup)
			return true;
	return false;
}

static __always_inline struct task_key key_of(struct task_struct *task)
{
	return (struct task_key){ task->start_time, task->pid };
}
