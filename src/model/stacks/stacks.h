/*
 * The stacks' section of a frame. Stacks share their outer calls, so they are kept as a tree: each
 * call names its function and the call that it was made from. A frame has all that it refers to.
 */
#pragma once

#include "model/stacks/functions.h"

#define STACK_DEPTH_MAX 1024 /* twice what the kernel gives us */

/* What is counted: samples, raises of IPIs, or microseconds of waiting. */
enum { STACKS_OF_CPU, STACKS_OF_IPI, STACKS_OF_WAIT, STACKS_KINDS };

/* Why a stack does not reach its thread's entry. */
enum {
	CUT_NOT_READ,
	CUT_NO_TABLE,
	CUT_TOO_DEEP,
	CUT_NOT_PRESENT,
	CUT_TABLE_FULL,
	CUT_UNSURE,
	CUT_SHED,
	CUT_CAUSES
};

extern const char *const stack_kind_names[], *const cut_names[];
extern const char *const cut_words[CUT_CAUSES]; /* for people */

/* Both are places in the section's lists. A caller comes before its callees, and may be NONE. */
struct stack_call {
	int caller, function;
};

struct stack {
	int pid, tid, cpu; /* NONE where there is none, or there was no room to tell them apart */
	int cut;	   /* NONE for a whole stack */
	int call;	   /* the innermost; NONE if it has no frames */
	char comm[COMM_SIZE];
	struct weight weight;
};

/* The sums of the rows: the count of `all` is `whole` and every cut. */
struct stack_counts {
	bool known;
	int of;
	struct weight all;
	uint64_t whole, cut[CUT_CAUSES];
};

struct stacks {
	struct stack_counts counts;
	double seconds; /* for which they were gathered */
	LIST(struct function) functions;
	LIST(struct stack_call) calls;
	LIST(struct stack) rows;
};

/* These three add to a sum's section. The first two return a place in its lists. */
int stacks_function(struct frame_sum *sum, const struct function *function);
int stacks_call(struct frame_sum *sum, int caller, int function);
void stacks_count(struct frame_sum *sum, const struct stack *stack);
/* frame_merge() for this section alone. It leaves out what no row refers to. */
void stacks_merge(struct frame_sum *sum, const struct stacks *part);

void stack_counts_add(struct stack_counts *sum, const struct stack_counts *part);
/* Sets the counts from the rows, as after some have been taken out. */
void stacks_recount(struct stacks *stacks);
/* Writes the places of a stack's functions, the innermost first, and returns how many. */
int stacks_path(const struct stacks *stacks, int call, int functions[STACK_DEPTH_MAX]);
struct stacks stacks_copy(const struct stacks *stacks, struct arena *arena);
