/*
 * Keeps a bank's slowest calls, with no lock. A call takes the place of the quickest, and passes
 * over ways that are being written. So the 20 slowest are there unless 13 are written at once.
 */
#pragma once

#include "bpf/common/histogram.bpf.h"
#include "bpf/spans/span_counters.h"
#include "bpf/spans/spans.h"

#define SLOWEST_TRIES 4

#define NOT_SLOW (-1)
#define WAY_IS_TAKEN (-2) /* another call has come first */

/* Returns the way that it has claimed, or one of those two. */
__noinline int try_claiming(struct slowest_calls *slowest, __u64 took)
{
	__u64 least = SLOWEST_BUSY * SLOWEST_WAYS; /* a length, with its way's number below it */

	if (!slowest)
		return NOT_SLOW;
	/* It has no branch, as the verifier of Linux 7.3 would follow each way through all 32. */
	for (__u64 way = 0; way < SLOWEST_WAYS; way++) {
		__u64 step = slowest->took_ns[way] * SLOWEST_WAYS + way - least,
		      is_down = step >> 63;

		barrier_var(is_down);
		least += is_down * step;
	}

	__u64 way = least % SLOWEST_WAYS, shortest = least / SLOWEST_WAYS;

	if (shortest == SLOWEST_BUSY)
		return WAY_IS_TAKEN;
	slowest->floor_ns = shortest;
	if (took <= shortest)
		return NOT_SLOW;
	return __sync_val_compare_and_swap(&slowest->took_ns[way], shortest, SLOWEST_BUSY) ==
			       shortest
		       ? (int)way
		       : WAY_IS_TAKEN;
}

/* Returns a way, which stays busy until publish_slow(); or less than 0. */
static __always_inline int claim_if_slow(struct slowest_calls *slowest, __u64 took)
{
	int way = WAY_IS_TAKEN;

	for (int tries = 0;
	     tries < SLOWEST_TRIES && way == WAY_IS_TAKEN && took > slowest->floor_ns; tries++)
		way = try_claiming(slowest, took);
	return way;
}

static __always_inline void publish_slow(struct slowest_calls *slowest, __u64 way,
					 const struct call *call, __u64 took)
{
	barrier_var(way);
	if (way >= SLOWEST_WAYS)
		return;
	slowest->calls[way].caller = call->caller;
	slowest->calls[way].start_ns = call->start_ns;
	(void)__sync_lock_test_and_set(&slowest->took_ns[way], took);
}
