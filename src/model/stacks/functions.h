/* Lists of the functions in which samples fell: a COMMAND's, or those of one task or CPU. */
#pragma once

#include "model/stacks/weight.h"

#define FUNCTION_NAME_MAX 65535 /* bytes */

/* Whose code a function is. From FUNCTION_JIT on they are runtimes', and have names. */
enum { FUNCTION_NATIVE, FUNCTION_KERNEL, FUNCTION_JIT, FUNCTION_KINDS };

extern const char *const runtime_names[]; /* the first is that of FUNCTION_JIT */

struct function {
	const char *name;
	const char *file; /* the last part of its path, "kernel", or a module */
	int kind;
};

struct hot_function {
	const char *name, *file;
	bool kernel;
	struct weight weight;
};

typedef LIST(struct hot_function) hot_list;

struct frame_sum;

static inline bool function_in_kernel(const struct function *function)
{
	return function->kind == FUNCTION_KERNEL;
}

/* Adds to the sum's `functions`. */
void functions_count(struct frame_sum *sum, const struct function *function, struct weight weight);
/* A copy of the hottest, in order. Returns what the others weigh. */
struct weight functions_hottest(const hot_list *all, size_t most, hot_list *hottest,
				struct arena *arena);
/* All of a list, and the `rest` that it has left out, of which only the sums are kept. */
struct weight functions_weight(const hot_list *listed, uint64_t rest, uint64_t rest_ns);
