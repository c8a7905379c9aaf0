/* Adds one value to a histogram whose buckets are those of buckets.h. */
#pragma once

#include "bpf/common/shared.bpf.h"
#include "bpf/common/buckets.h"

/* Global, so that its branches are verified once. */
__noinline int hist_add(struct raw_hist *hist, __u64 value)
{
	__u64 bucket = bucket_of(value);

	barrier_var(bucket);
	if (!hist || bucket >= HIST_BUCKETS)
		return 0;
	add(hist->bucket[bucket], 1);
	add(hist->count, 1);
	add(hist->sum, value);
	for (int tries = 0; tries < 4; tries++) {
		__u64 max = *(volatile __u64 *)&hist->max;

		if (value <= max || __sync_val_compare_and_swap(&hist->max, max, value) == max)
			break;
	}
	return 0;
}
