/* The table of threads, by the address of their tasks. wait_stacks.bpf.c notes their stacks in it.
 */
#pragma once

#include "bpf/common/slots.bpf.h"
#include "bpf/waits/waits.h"

const volatile struct wait_limits wait_limits;

MAPPED_ARRAY(thread_tags, struct slot_set);
MAPPED_ARRAY(thread_states, struct thread_state);

static __always_inline int thread_slot(__u64 task, bool claim)
{
	return slot_or_spill(&thread_tags, 0, wait_limits.thread_sets, task, claim);
}

/* For BPF_CORE_READ(), which would take a member of ours in its first argument for the kernel's. */
static __always_inline struct task_struct *task_of(const struct thread_state *thread_state)
{
	return (void *)thread_state->address;
}

/* Locks name their owners by tids. Two threads that share a place here put each other out. */
MAPPED_ARRAY(threads_by_id, __u32);

/* `namespace` is 0 for the first one. */
static __always_inline __u64 thread_id_of(__u64 namespace, __u32 tid)
{
	return (slot_mix(1, namespace) & ~0xffffffffULL) + tid;
}

static __always_inline __u32 *place_of_id(__u64 id)
{
	return element(&threads_by_id, (__u32)(id + (id >> 32)) % THREAD_IDS);
}

/* Returns its slot plus 1, or 0. */
__noinline int find_thread(__u64 id)
{
	const __u32 *place = place_of_id(id);
	const struct thread_state *found = place ? element(&thread_states, *place) : NULL;

	return found && found->now.doing.state != DOING_DEAD &&
			       (found->inner_id == id || thread_id_of(0, found->kernel_tid) == id)
		       ? found->slot + 1
		       : 0;
}
