/* A process's resident memory over time, in a fixed room, and what shape that has. */
#pragma once

#include "model/resources/memory_use.h"

struct rss_step {
	uint64_t last, least; /* of the readings within it */
	uint64_t fallen;      /* the sum of their falls */
	double seconds;
};

/*
 * Zeroed, it is empty. As it fills, its steps grow longer, until it reaches back about ten minutes.
 */
struct rss_history {
	struct rss_step steps[RSS_POINTS];
	int count;
	double delay; /* between two readings; one that comes sooner gives way to the next */
	int stride, readings; /* that a step takes, and that the last one has */
	/* Its last rise was under an earlier peak, as when readings meet a sawtooth ever later. */
	bool below_peak;
};

/* `seconds` have passed since the last reading. */
void rss_history_add(struct rss_history *history, uint64_t bytes, double seconds);
int rss_history_trend(const struct rss_history *history);
/* Fills in all of a grower that the history knows. */
void rss_history_describe(const struct rss_history *history, struct grower *grower,
			  struct arena *arena);
