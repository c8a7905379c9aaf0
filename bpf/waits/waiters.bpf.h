/* The table of threads, by the address of their tasks. The unwinder notes their stacks in it. */
#pragma once

#include "bpf/common/slots.bpf.h"
#include "bpf/waits/waits.h"

const volatile struct wait_limits wait_limits;

MAPPED_ARRAY(waiter_tags, struct slot_set);
MAPPED_ARRAY(waiters, struct waiter);

static __always_inline int waiter_slot(__u64 task, bool claim)
{
	return slot_or_spill(&waiter_tags, 0, wait_limits.waiter_sets, task, claim);
}
