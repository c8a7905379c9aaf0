/* The waits of one subject, of some tasks or of the machine, summed as they are shown. */
#pragma once

#include "model/filter.h"
#include "model/groups.h"

/* With none of the three, it is the whole machine. A subject overrides the other two. */
struct wait_scope {
	struct subject subject;
	const struct task_filter *filter; /* may be NULL */
	const char *name;		  /* part of it; may be NULL */
	const struct members *members;	  /* of the subject, if that is a group; else NULL */
};

/* The rows that differ only in their ids. `sum` has those of the heaviest, and blames a holder. */
struct wait_group {
	struct wait sum;
	uint64_t idle_ns; /* the part that is sleep of threads beside a much busier one */
	bool several_threads, several_culprits;
};

struct wait_picture {
	bool of_machine; /* so it leaves out ordinary waits */
	double seconds;
	wall_list walls;
	struct wall total;   /* of the walls; there are none unless the tasks were followed */
	size_t idle_threads; /* that sleep beside a much busier one of their process */
	LIST(struct wait_group) groups; /* the heaviest first */
	/*
	 * A wait for one's own child or thread says nothing that the other's time does not. Where
	 * both are in the picture, it is here, and neither in the groups nor in any share's whole.
	 */
	wait_list passed;
	uint64_t passed_ns;
	uint64_t rest_ns;
	const struct wake_delays *delays; /* NULL if they were not kept for this scope */
	bool delays_of_others;		  /* they are of more tasks than the rows are */
	/* Zero unless the scope is all that was measured. */
	struct runnable_wait longest_runnable;
};

/* `frame` gives the waits and the length, and its tasks say who passes a filter. */
struct wait_picture wait_picture_of(const struct frame *frame, struct wait_scope scope,
				    struct arena *arena);
/* In percent: of the wall time less what has passed through, or without one, of one task's. */
double wait_picture_share(const struct wait_picture *picture, uint64_t ns);
uint64_t wait_group_identity(const struct wait *wait);
