/* Lists of the functions in which samples fell: a COMMAND's, or those of one task or CPU. */
#pragma once

#include "model/stacks/weight.h"

#define FUNCTION_NAME_MAX 65535 /* bytes */

/* Whose code a function is. From FUNCTION_JIT on they are runtimes', and have names. */
enum { FUNCTION_NATIVE, FUNCTION_KERNEL, FUNCTION_JIT, FUNCTION_PYTHON, FUNCTION_KINDS };

extern const char *const runtime_names[]; /* the first is that of FUNCTION_JIT */

/* A function, or one line of it. */
struct function {
	const char *name;
	const char *file; /* the last part of its path, "kernel", or a module */
	int kind;
	int line;	    /* 0 for none */
	const char *source; /* the path of the file that has that line, or NULL */
	bool inlined;
	bool plumbing;	  /* an interpreter's own, in a stack that has the script's functions */
	uint64_t pending; /* the id of a late name that may come for it, or 0 */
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

/* Its `file` is a script, which tells it from others of that name. */
static inline bool function_is_scripted(const struct function *function)
{
	return function->kind > FUNCTION_JIT;
}

/* The same in any sum. The second is that of the function as a whole, whatever the line. */
uint64_t function_key(const struct function *function);
uint64_t function_identity(const struct function *function);
struct function function_without_line(struct function function);
struct function function_copy(struct function function, struct arena *arena);
/* Its name, with a script's file and any line: "Ledger.balance (books.py:12)". */
const char *function_label(const struct function *function, struct arena *arena);

/* Adds to the sum's `functions`. */
void functions_count(struct frame_sum *sum, const struct function *function, struct weight weight);
/* A copy of the hottest, in order. Returns what the others weigh. */
struct weight functions_hottest(const hot_list *all, size_t most, hot_list *hottest,
				struct arena *arena);
/* All of a list, and the `rest` that it has left out, of which only the sums are kept. */
struct weight functions_weight(const hot_list *listed, uint64_t rest, uint64_t rest_ns);
