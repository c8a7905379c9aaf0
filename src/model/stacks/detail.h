/*
 * Stacks as they are shown or exported. A frame has all detail, and some of it comes in later
 * frames, so whatever shows stacks passes them through here first.
 */
#pragma once

#include "model/sum.h"

struct stack_detail {
	bool lines;    /* two lines of a function are two functions */
	bool plumbing; /* an interpreter's own functions stay */
	bool pending;  /* more late names may come */
};

#define FULL_DETAIL ((struct stack_detail){ true, true, true })

/* With their late names in place, and no more than that detail. They may point into the given. */
struct stacks stacks_in_detail(const struct stacks *stacks, struct stack_detail detail,
			       struct arena *arena);
/* Puts the late names of a sum in their places, for good. */
void stacks_settle(struct frame_sum *sum);

/* The counts of a run's first set, for one who keeps no stacks. Zeroed, it is empty. */
struct stack_tally {
	struct stack_counts counts;
	struct map unfinished; /* the counts of stacks that a late name may finish, by its id */
};

void stack_tally_add(struct stack_tally *tally, const struct stack_sets *part);
void stack_tally_free(struct stack_tally *tally);
