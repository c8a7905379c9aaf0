/* Keeps the stacks of a sum within bounds, by saying less of the lightest. No count is lost. */
#pragma once

#include "model/sum.h"

struct stack_bounds {
	size_t rows, calls, functions, name_bytes;
};

/* One frame's, which keep its line of JSON within what a reader takes. */
#define FRAME_STACK_BOUNDS ((struct stack_bounds){ 20000, 60000, 30000, 4 << 20 })

/* Whether its calls and functions are more than that, whatever its rows. */
bool stacks_pass(const struct stack_sets *stacks, struct stack_bounds bounds);
/* One step towards the bounds; false if it is within them. After a step it must be rebuilt. */
bool stacks_shed(struct frame_sum *sum, struct stack_bounds bounds);

/* Places in the sum's lists may change. */
static inline void stacks_fit(struct frame_sum *sum, struct stack_bounds bounds)
{
	while (stacks_shed(sum, bounds))
		frame_sum_rebuild(sum);
}
