/* Lists of the functions in which samples fell: a COMMAND's, or those of one task or CPU. */
#pragma once

#include "model/values.h"

#define FUNCTION_NAME_MAX 65535 /* bytes */

struct function {
	const char *name;
	const char *file; /* the last part of its path, "kernel", or a module */
	bool kernel;
};

struct hot_function {
	const char *name, *file;
	bool kernel;
	uint64_t samples, excess; /* as the count and the excess of a struct stack */
};

typedef LIST(struct hot_function) hot_list;

struct frame_sum;

/* Adds to the sum's `functions`. */
void functions_count(struct frame_sum *sum, const struct function *function, uint64_t samples,
		     uint64_t excess);
/* A copy of the hottest, in order. Returns how many samples the others have. */
uint64_t functions_hottest(const hot_list *all, size_t most, hot_list *hottest,
			   struct arena *arena);
