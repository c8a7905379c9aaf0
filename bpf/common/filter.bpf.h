/* The tasks that were asked for: by -p, -u and --cgroup, or as a COMMAND's descendants. */
#pragma once

#include "bpf/common/identity.bpf.h"

HASH(pids, __s32, __u8);
/* By the task's address, since an exec from a second thread changes its pid and start time. */
HASH(tagged, __u64, __u64);

static __always_inline bool is_tagged(__u64 task)
{
	return constants.tagging && bpf_map_lookup_elem(&tagged, &task);
}

static __always_inline bool task_matches(const struct control *shared, struct task_struct *task)
{
	if ((constants.by_uid && uid_of(task) != constants.uid) ||
	    (constants.tagging && !is_tagged((__u64)task)))
		return false;
	if (constants.by_pid && !element(&pids, viewer_pid(shared, task)) &&
	    !element(&pids, viewer_tid(shared, task)))
		return false;
	return !constants.cgroup || in_cgroup(task);
}

__noinline int task_passes(void)
{
	struct control *shared = element(&control, 0);

	return shared && task_matches(shared, bpf_get_current_task_btf());
}

/* Of the current task. */
static __always_inline bool passes_filters(void)
{
	return !constants.filtering || task_passes();
}
