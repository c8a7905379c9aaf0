/* Stacks summed by function. A stack counts once for each, however often it recurs in it. */
#pragma once

#include "model/frame.h"

enum { RELATION_CALLER, RELATION_ITSELF, RELATION_CALLEE, RELATIONS };

struct function_count {
	const struct function *function;
	int relation;
	struct weight total, own; /* the stacks that it is in, and those that end in it */
};

typedef LIST(struct function_count) function_count_list;

/* Those whose names match, or all for an empty search. The heaviest comes first. */
function_count_list function_counts(const struct stacks *stacks, const char *search, bool by_total,
				    struct arena *arena);
/*
 * The callers of the function with that function_key(), itself, and its callees, each with the
 * stacks in which the two meet.
 */
function_count_list function_relatives(const struct stacks *stacks, uint64_t key,
				       struct arena *arena);
/* The lines of the function with that function_identity(). Line 0 has what is on no known one. */
function_count_list function_lines(const struct stacks *stacks, uint64_t identity,
				   struct arena *arena);
