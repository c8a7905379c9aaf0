/*
 * Some stacks, such as a wait's, are taken before their weight is known. Such a stack is kept here,
 * named already, under the id that its taker was given, and is weighed later, frame by frame.
 */
#pragma once

#include "model/sum.h"

#define STACK_WITHOUT_ROOM UINT64_MAX /* in place of an id */

/* Zeroed, it is empty. */
struct kept_stacks {
	struct frame_sum calls; /* has the functions and calls of the next, and no rows */
	struct map by_id;
	size_t kept;		  /* by the last sweep */
	struct frame_sum weighed; /* since the last move */
};

/* `stack` has its call in `calls`. */
void kept_stacks_note(struct kept_stacks *stacks, uint64_t id, const struct stack *stack);
bool kept_stacks_have(const struct kept_stacks *stacks, uint64_t id);
int kept_stacks_call(const struct kept_stacks *stacks, uint64_t id); /* in `calls`; or NONE */
/* For the set `of`. An id of 0 is that of a stack which was never taken. */
void kept_stacks_weigh(struct kept_stacks *stacks, int of, const struct thread *thread, uint64_t id,
		       uint64_t amount);
/* Adds all that has been weighed to `frame`, where a count stands for `unit` of those amounts. */
void kept_stacks_move(struct kept_stacks *stacks, struct frame_sum *frame, uint64_t unit);

/* When they are many, hold each that is still in use, and sweep the others away. */
bool kept_stacks_are_many(const struct kept_stacks *stacks);
void kept_stacks_hold(struct kept_stacks *stacks, uint64_t id);
void kept_stacks_sweep(struct kept_stacks *stacks);
void kept_stacks_free(struct kept_stacks *stacks);
