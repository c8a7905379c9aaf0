/* The histogram that the programs fill: eight buckets to each power of two, over all 64 bits. */
#pragma once

#define HIST_BUCKETS 496
#define HIST_SHARDS 16 /* CPUs share this many copies of each histogram */

struct raw_hist {
	__u64 count, sum, max;
	__u64 bucket[HIST_BUCKETS];
};

static inline __u32 bucket_of(__u64 value)
{
	__u32 shift = 0;

	for (__u32 step = 32; step; step /= 2)
		if (value >> shift >> step >= 8)
			shift += step;
	return shift * 8 + (__u32)(value >> shift);
}
