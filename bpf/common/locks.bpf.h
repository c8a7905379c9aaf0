/*
 * The only way to the helpers that take a lock: changing a hash, and reserving room in a ring.
 *
 * The kernel keeps a program from nesting in itself, but not in another, and a program that waits
 * for a lock that its own CPU holds waits for ever. So each use of such a helper is marked on its
 * CPU, and a program that finds a mark beneath it leaves its own step out, which is counted.
 *
 * All these locks are held with interrupts off. That lets two kinds of mark be passed over: one of
 * a task that has been preempted, and one of the code that an ordinary interrupt has stopped.
 *
 * Programs whose hooks the user chooses do not come here at all: they use slots.bpf.h.
 */
#pragma once

#include "bpf/common/context.bpf.h"

#define E2BIG 7

/* Each task has one of 16 groups of bits in cpu_state.lock_marks. To share one costs only skips. */
enum { MARK_TASK = 1, MARK_SOFTIRQ = 2, MARK_IRQ = 4, MARK_ANY = 7, MARK_GROUP_BITS = 4 };

static __always_inline void count_refusal(struct cpu_state *state)
{
	if (state)
		add(state->locks_refused, 1);
}

/* Returns the mark for locks_leave(), or 0 if no lock may be taken. */
__noinline __u64 locks_enter(__u32 nesting)
{
	struct cpu_state *state = this_cpu();

	if (!state)
		return 0;

	__u64 group = (bpf_get_current_task() * 0x9e3779b97f4a7c15ULL >> 60) * MARK_GROUP_BITS;
	__u64 level = state->in_irq ? MARK_IRQ : in_softirq(state) ? MARK_SOFTIRQ : MARK_TASK;
	__u64 obstacles = nesting == NESTS_ANYWHERE ? MARK_ANY : MARK_ANY & ~(level - 1);
	__u64 mark = level << group, before = __sync_fetch_and_or(&state->lock_marks, mark);

	if (!(before & obstacles << group))
		return mark;
	if (!(before & mark))
		__sync_fetch_and_and(&state->lock_marks, ~mark);
	count_refusal(state);
	return 0;
}

__noinline int locks_leave(__u64 mark)
{
	struct cpu_state *state = this_cpu();

	if (state)
		__sync_fetch_and_and(&state->lock_marks, ~mark);
	return 0;
}

/* The key's value, or NULL. `full` may be NULL, and otherwise counts a hash that has no room. */
static __always_inline void *hash_insert(void *map, const void *key, const void *initial,
					 __u32 nesting, __u64 *full)
{
	__u64 mark = locks_enter(nesting);

	if (!mark)
		return NULL;

	long result = bpf_map_update_elem(map, key, initial, BPF_NOEXIST);

	locks_leave(mark);

	void *value = bpf_map_lookup_elem(map, key);

	/* Some kernels return 32 bits. Any other failure is their own guard against nesting. */
	if (!value && (int)result != -E2BIG)
		count_refusal(this_cpu());
	else if (!value && full)
		add(*full, 1);
	return value;
}

static __always_inline bool hash_remove(void *map, const void *key, __u32 nesting)
{
	__u64 mark = locks_enter(nesting);

	if (!mark)
		return false;

	int result = bpf_map_delete_elem(map, key);

	locks_leave(mark);
	return !result;
}

static __always_inline void *ring_reserve(void *ring, __u64 size, __u32 nesting)
{
	__u64 mark = locks_enter(nesting);

	if (!mark)
		return NULL;

	void *record = bpf_ringbuf_reserve(ring, size, 0);

	locks_leave(mark);
	return record;
}

/* Adds one to a counter in a banked hash; false if it could not. */
static __always_inline bool hash_count(void *map0, void *map1, __u32 bank, const void *key,
				       __u32 nesting, __u64 *full)
{
	__u64 zero = 0, *count = find_in_bank(map0, map1, bank, key);

	if (!count)
		count = hash_insert(bank ? map1 : map0, key, &zero, nesting, full);
	if (count)
		add(*count, 1);
	return count;
}

#include "bpf/common/no_locks.bpf.h"
