/*
 * How the model says "not measured", which is never the same as zero: UNKNOWN in a count, NaN in a
 * real, NONE in an id or an enum, NO_TIME in an instant, and NULL in a string.
 */
#pragma once

#include <math.h>
#include <stdint.h>

#include "base/memory.h"

#define UNKNOWN UINT64_MAX
#define NO_TIME INT64_MIN
#define NONE (-1)

#define COMM_SIZE 16 /* of a task's name, with its NUL */

typedef LIST(int) int_list;
typedef LIST(uint64_t) count_list;
typedef LIST(const char *) name_list;

/* A count as a real, so that unknown carries through arithmetic. */
static inline double real(uint64_t count)
{
	return count == UNKNOWN ? NAN : (double)count;
}

/* The sum of what is known. It is unknown only if both terms are. */
static inline uint64_t count_sum(uint64_t a, uint64_t b)
{
	return a == UNKNOWN ? b : b == UNKNOWN ? a : a + b;
}

/* For a sum that claims to be complete: one unknown term makes it unknown. */
static inline uint64_t count_sum_strict(uint64_t a, uint64_t b)
{
	return a == UNKNOWN || b == UNKNOWN ? UNKNOWN : a + b;
}

/* The two decimals that JSON has for a percentage. */
static inline double hundredths(double value)
{
	return round(value * 100) / 100;
}
