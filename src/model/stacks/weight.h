/*
 * What some samples weigh. Their periods differ, so shares and seconds go by the time that they
 * stand for, and never by their number. Stacks, functions, exports and diffs all get that here.
 */
#pragma once

#include "model/values.h"

struct weight {
	/*
	 * Under a budget a sample counts as w, the number of the source's periods in its own. The
	 * excess is the sum of w(w - 1), by which the count's variance exceeds that of a plain one.
	 * Where bytes are counted, it is their variance, in the square of 1,024 bytes.
	 */
	uint64_t count, excess;
	/* The sum of their periods, and of the squares of those. Raises and waits have neither. */
	uint64_t ns, variance_us2;
};

static inline void weight_add(struct weight *sum, struct weight part)
{
	sum->count += part.count;
	sum->excess += part.excess;
	sum->ns += part.ns;
	sum->variance_us2 += part.variance_us2;
}

/* What a share is the ratio of: the time where there is one, and else the count. */
static inline uint64_t weight_size(struct weight weight)
{
	return weight.ns ? weight.ns : weight.count;
}

/* Of the size, in the square of its unit. */
static inline double weight_variance(struct weight weight)
{
	return weight.ns ? (double)weight.variance_us2 * 1e6
			 : (double)weight.count + (double)weight.excess;
}

static inline double weight_percent(struct weight part, struct weight whole)
{
	return 100 * real(weight_size(part)) / real(weight_size(whole));
}

/* For a count whose periods are not known one by one, and are taken to be alike. */
static inline struct weight weight_of_time(uint64_t count, uint64_t excess, double ns)
{
	double period_us = ns / 1e3 / (double)MAX(count, 1);

	return (struct weight){
		count, excess, (uint64_t)fmin(ns, 0x1p62),
		(uint64_t)fmin(((double)count + (double)excess) * period_us * period_us, 0x1p62)
	};
}
