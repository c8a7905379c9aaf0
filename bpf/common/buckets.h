/* The histogram that the programs fill: eight buckets to each power of two, over all 64 bits. */
#pragma once

#define HIST_BUCKETS 496
#define HIST_SHARDS 16 /* CPUs share this many copies of each histogram */

struct raw_hist {
	__u64 count, sum, max;
	__u64 bucket[HIST_BUCKETS];
};

/* It has no branch, as the verifier would follow each of the 64 ways through six of them. */
static inline __u32 bucket_of(__u64 value)
{
	__u64 shift = 0;

	for (__u64 step = 32; step; step /= 2) {
		__u64 room = 7 - (value >> shift >> step); /* it wraps if the rest is 8 or more */

		__asm__("" : "+r"(room)); /* or the compiler would put the branch back */
		shift += (room >> 63) * step;
	}
	return (__u32)(shift * 8 + (value >> shift));
}
