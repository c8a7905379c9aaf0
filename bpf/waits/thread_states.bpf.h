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
