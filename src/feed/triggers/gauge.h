/* What one frame says of one condition. */
#pragma once

#include "feed/triggers/condition.h"

/* Of several CPUs or calls, it is the one that comes nearest to meeting the condition. */
struct gauge {
	double value; /* NaN if the frame cannot tell */
	double margin;
	int cpu;      /* or NONE */
	char who[32]; /* a task or a ring, or empty */
};

struct gauge gauge_read(const struct condition *condition, const struct frame *frame);
/* A culprit may be outside the filter, so this takes the frame as it was before that. */
struct gauge gauge_of_findings(const struct condition *condition, const struct frame *whole,
			       const struct task_filter *filter);
bool gauge_meets(const struct gauge *gauge,
		 const struct condition *condition); /* beyond its margin */
