/* Adds up a COMMAND and its descendants, and holds them against getrusage. */
#pragma once

#include <sys/resource.h>

#include "model/stacks/detail.h"
#include "stats/command/verdict.h"
#include "stats/programs.h"

/* Zeroed, it is empty. */
struct command_totals {
	struct frame_sum sum; /* of the command's part of each frame */
	struct stack_tally stacks;
	bool keeps_tree;       /* the stacks themselves, and not only their counts */
	double longest_period; /* in seconds, that a budget has given any CPU */
	struct program_sums programs;
	struct command_doubts doubts;
};

void command_totals_add(struct command_totals *totals, const struct frame *frame);
void command_totals_free(struct command_totals *totals);
/* All but the command's name, status and length. It points into `totals` and `arena`. */
struct summary command_totals_finish(const struct command_totals *totals,
				     const struct rusage *usage, struct arena *arena);
