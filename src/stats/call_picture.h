/* A span's slow calls beside its usual ones: what they took longer by, and in what. */
#pragma once

#include "model/spans/calls.h"

/* Of whole bands, by where the first and the last begin. Zeroed, the picture chooses. */
struct call_range {
	bool is_chosen;
	uint64_t first_ns, last_ns;
};

enum { CALLS_SLOW, CALLS_USUAL, CALLS_SIDES };

/* One thing that time went on. */
struct call_cause {
	int term;
	bool has_wait;		/* else it is running, or what the term's rows leave over */
	struct wait wait;	/* with the holder as its culprit */
	double ns[CALLS_SIDES]; /* in the mean call */
};

struct compared_function {
	const char *name;
	double ns[CALLS_SIDES]; /* in the mean call: its share of the samples, of the running time
				 */
	uint64_t samples[CALLS_SIDES];
};

struct call_picture {
	struct call_range range;
	/* Where no calls are quicker than the range, there are no usual ones. */
	uint64_t count[CALLS_SIDES], samples[CALLS_SIDES];
	double ns[CALLS_SIDES];		/* of the mean call */
	double excess_ns;		/* of all causes that the slow calls have more of */
	LIST(struct call_cause) causes; /* the greatest excess first */
	LIST(struct compared_function) functions; /* likewise */
	LIST(const struct slow_call *) calls; /* that are kept of the range, the slowest first */
};

static inline double call_excess(const double ns[CALLS_SIDES])
{
	return ns[CALLS_SLOW] - ns[CALLS_USUAL];
}

/* These two point into what they are given. */
struct call_picture call_picture_of(const struct call_accounts *accounts, struct call_range range,
				    struct arena *arena);
struct call_picture call_picture_of_one(const struct slow_call *call, struct arena *arena);
