/* How a run has gone over time, in a bounded number of steps, for the report's timeline. */
#pragma once

#include "model/frame.h"

#define COURSE_STEPS 600

enum {
	COURSE_USER,
	COURSE_KERNEL,
	COURSE_RUNNABLE,
	COURSE_THROTTLED,
	COURSE_IO,
	COURSE_MEMORY,
	COURSE_STEAL,
	COURSE_SERIES
};

struct course_step {
	double seconds;
	double sums[COURSE_SERIES]; /* in seconds too; NaN for what was not measured */
};

/* Zeroed, it is empty. As it fills, its steps grow longer. */
struct course {
	struct course_step steps[COURSE_STEPS];
	size_t count;
	double least_seconds; /* of a step */
};

void course_add(struct course *course, const struct frame *frame);
