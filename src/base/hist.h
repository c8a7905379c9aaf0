/* Histograms as lists of non-empty buckets, eight to each power of two. */
#pragma once

#include <stdint.h>

#include "base/memory.h"

struct bucket {
	uint64_t low, high; /* both inclusive */
	uint64_t count;
};

struct hist {
	uint64_t count, sum, max;
	uint64_t p50, p99; /* UINT64_MAX, for unknown, when it is empty */
	LIST(struct bucket) buckets;
};

struct bucket hist_bucket(unsigned index);
/* Adds `part` to `sum`, which is zeroed at first and keeps its buckets in `arena`. */
void hist_merge(struct hist *sum, const struct hist *part, struct arena *arena);
/* Takes its buckets from counts by index. `sum` and `max` must be set already. */
void hist_fill(struct hist *hist, struct arena *arena, const uint64_t *counts, unsigned size);
