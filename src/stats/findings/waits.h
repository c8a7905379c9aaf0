/* The finding of the waits: where most of the waiting went, and who is to blame. */
#pragma once

#include "stats/findings/finding.h"
#include "stats/wait_picture.h"

#define WAIT_CALLS_NAMED 3

/* The main wait of some threads. */
struct main_wait {
	const struct wait_group *first; /* the heaviest of its groups; NULL if they did not wait */
	uint64_t ns;
	const char
		*calls[WAIT_CALLS_NAMED]; /* in which it was spent; one that is unknown is NULL */
	int call_count;
	uint64_t running_ns, wall_ns; /* of those threads; 0 unless they were followed */
};

struct wait_cause {
	struct wait_picture picture;
	struct main_wait victim;
	const char *runner;		 /* where waits pass through: who has run most, or NULL */
	bool has_deadlock;		 /* among the picture's groups */
	bool lacks_idlers;		 /* victim.wall_ns does */
	const struct wait_group *blamed; /* of the victim's main wait, with its heaviest culprit */
	bool is_blamed_for_most;	 /* that culprit has at least half of it */
	struct main_wait culprit;	 /* the next link of the chain, if that is another task */
};

finder waits_find;
/* Its evidence is a `struct wait_cause`. */
struct finding wait_finding(const struct wait_picture *picture, struct arena *arena);
