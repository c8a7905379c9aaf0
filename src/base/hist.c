#include "base/hist.h"

#include <math.h>

#define HIST_SIZE 496 /* buckets, which cover 64 bits */

/* The first 16 hold one value each. From there on, every eight cover twice as much as the last. */
struct bucket hist_bucket(unsigned index)
{
	unsigned shift = index < 16 ? 0 : index / 8 - 1;
	uint64_t low = (uint64_t)(index - shift * 8) << shift;

	return (struct bucket){ .low = low, .high = low + ((1ULL << shift) - 1) };
}

/* The middle of the bucket that holds that rank: within 6.25% of the true value. */
static uint64_t percentile(const struct hist *hist, double share)
{
	double rank = ceil((double)hist->count * share), seen = 0;

	list_each(bucket, &hist->buckets) {
		seen += (double)bucket->count;
		if (seen >= rank)
			return MIN(bucket->low + (bucket->high - bucket->low) / 2, hist->max);
	}
	return UINT64_MAX;
}

void hist_fill(struct hist *hist, struct arena *arena, const uint64_t *counts, unsigned size)
{
	for (unsigned i = 0; i < size; i++) {
		if (!counts[i])
			continue;

		struct bucket bucket = hist_bucket(i);

		bucket.count = counts[i];
		hist->count += counts[i];
		*list_add(arena, &hist->buckets) = bucket;
	}
	hist->p50 = percentile(hist, 0.5);
	hist->p99 = percentile(hist, 0.99);
}

static unsigned index_of(uint64_t value)
{
	unsigned shift = value < 16 ? 0 : 60 - (unsigned)__builtin_clzll(value);

	return shift * 8 + (unsigned)(value >> shift);
}

/* Going by our own bucket numbers bounds the sum, whatever buckets a recording has made up. */
void hist_merge(struct hist *sum, const struct hist *part, struct arena *arena)
{
	uint64_t counts[HIST_SIZE] = { 0 };

	list_each(bucket, &sum->buckets)
		counts[index_of(bucket->low)] += bucket->count;
	list_each(bucket, &part->buckets)
		counts[index_of(bucket->low)] += bucket->count;
	sum->sum += part->sum;
	sum->max = MAX(sum->max, part->max);
	sum->count = sum->buckets.n = 0;
	hist_fill(sum, arena, counts, HIST_SIZE);
}
