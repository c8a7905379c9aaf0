/*
 * A wait's stack is taken as it begins, and its weight comes later, frame by frame. In between the
 * stack is kept here, named already, under the hash by which the programs know it.
 */
#pragma once

#include "model/sum.h"

#define STACK_WITHOUT_ROOM UINT64_MAX /* in place of a hash */

/* Zeroed, it is empty. */
struct wait_stacks {
	struct frame_sum calls; /* has the functions and calls of the next, and no rows */
	struct map by_hash;
	size_t kept;		/* by the last sweep */
	struct frame_sum frame; /* the stacks of the frame that is being read, in nanoseconds */
};

/* `stack` has its call in `calls`. */
void wait_stacks_note(struct wait_stacks *stacks, uint64_t hash, const struct stack *stack);
bool wait_stacks_have(const struct wait_stacks *stacks, uint64_t hash);
/* A hash of 0 is that of a stack which was never taken. */
void wait_stacks_weigh(struct wait_stacks *stacks, const struct thread *thread, uint64_t hash,
		       uint64_t ns);
/* All that has been weighed since the last time, in microseconds. */
struct stacks wait_stacks_take(struct wait_stacks *stacks, struct arena *arena);

/* When they are many, name each that a thread is still waiting in, and sweep the others away. */
bool wait_stacks_are_many(const struct wait_stacks *stacks);
void wait_stacks_keep(struct wait_stacks *stacks, uint64_t hash);
void wait_stacks_sweep(struct wait_stacks *stacks);
void wait_stacks_free(struct wait_stacks *stacks);
