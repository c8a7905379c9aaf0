/* Gives later frames the names that earlier ones had to go without. */
#pragma once

#include "collect/stacks/naming.h"

/* Zeroed, it is empty. */
struct late_names {
	struct frame_sum sum; /* those that the next frame is to have */
	size_t owed;	      /* among the namer's pending frames */
};

/* Whether the next frame can take more. */
bool late_names_have_room(const struct late_names *late);
uint64_t late_names_stack_id(const struct stack_record *record); /* of one with a dump */
/* Marks the innermost function of a stack in `sum` as one for which a whole stack will come. */
void late_names_promise_stack(struct frame_sum *sum, struct stack *stack, uint64_t id);
void late_names_add_stack(struct late_names *late, struct namer *namer,
			  const struct stack_record *record, uint64_t id);
/* Whether any name is on its way for code that ran up to `when`, for which it asks. */
bool late_names_are_coming(struct namer *namer, uint64_t when);
/* The last thing that is done to a frame's stacks, before they are fitted to its bounds. */
void late_names_move(struct late_names *late, struct namer *namer, struct frame_sum *frame);
/* Before the files that are retired go. */
void late_names_forget_retired(struct late_names *late, struct namer *namer);
