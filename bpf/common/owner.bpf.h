/* Fills in an owner, and says whose paths and addresses may be read. */
#pragma once

#include "bpf/common/filter.bpf.h"
#include "bpf/common/owner.h"
#include "bpf/common/slots.h"

static __always_inline void describe_owner(struct owner *owner, const struct control *shared,
					   struct task_struct *task)
{
	copy_comm(owner->comm, task->group_leader);
	owner->pid = viewer_pid(shared, task);
	owner->followed = constants.filtering && task_matches(shared, task);
}

__noinline int current_owner(struct owner *owner)
{
	struct control *shared = element(&control, 0);

	if (owner && shared)
		describe_owner(owner, shared, bpf_get_current_task_btf());
	return 0;
}

static __always_inline __u64 tag_of_owner(const struct owner *owner)
{
	return slot_mix(slot_mix(owner->comm[0] + 1, owner->comm[1]),
			(__u64)owner->pid * 2 + owner->followed);
}

static __always_inline bool may_name(const struct owner *owner)
{
	return !constants.reads_chosen || owner->followed;
}
