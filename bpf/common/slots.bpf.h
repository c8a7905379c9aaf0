/* The programs' side of the table in slots.h. It is safe on any hook, and in an NMI. */
#pragma once

#include "bpf/common/shared.bpf.h"
#include "bpf/common/slots.h"

#define NO_SLOT (-1)

/* These two are global, so that their loops are verified once. */
__noinline int way_of(struct slot_set *set, __u64 tag)
{
	for (int way = 0; set && way < SLOT_WAYS; way++)
		if (set->tag[way] == tag)
			return way;
	return NO_SLOT;
}

/* Two that claim one tag at once go the same way, and the second finds the first's. */
__noinline int claim_way(struct slot_set *set, __u64 tag)
{
	for (int way = 0; set && way < SLOT_WAYS; way++) {
		__u64 holder = __sync_val_compare_and_swap(&set->tag[way], 0, tag);

		if (!holder || holder == tag)
			return way;
	}
	return NO_SLOT;
}

/* The slot that has the tag, in the `sets` sets from `first` on. With `claim`, else a new one. */
static __always_inline int slot_of(void *tags, __u32 first, __u32 sets, __u64 tag, bool claim)
{
	__u32 index = first + slot_set_of(tag, sets);
	struct slot_set *set = element(tags, index);
	int way = way_of(set, tag);

	if (way < 0 && claim)
		way = claim_way(set, tag);
	return way < 0 ? NO_SLOT : (int)index * SLOT_WAYS + way;
}

/*
 * The same, but a tag whose set is full goes to the next set, so a miss costs twice as much. With a
 * third of its slots taken, a table of 2,048 sets has a full one about once in ten times.
 */
static __always_inline int slot_or_spill(void *tags, __u32 first, __u32 sets, __u64 tag, bool claim)
{
	__u32 own = slot_set_of(tag, sets);

	/* Both are searched before either is claimed, as the first may have room again by now. */
	for (__u32 turn = 0; turn < (claim ? 4 : 2); turn++) {
		__u32 index = first + (own + turn % 2) % sets;
		struct slot_set *set = element(tags, index);
		int way = turn < 2 ? way_of(set, tag) : claim_way(set, tag);

		if (way >= 0)
			return (int)index * SLOT_WAYS + way;
	}
	return NO_SLOT;
}

static __always_inline void slot_release(void *tags, __u32 slot)
{
	struct slot_set *set = element(tags, slot / SLOT_WAYS);
	__u64 way = slot % SLOT_WAYS;

	barrier_var(way);
	if (set && way < SLOT_WAYS)
		(void)__sync_lock_test_and_set(&set->tag[way], 0);
}
