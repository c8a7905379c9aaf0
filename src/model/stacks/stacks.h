/*
 * The stacks' section of a frame. Stacks share their outer calls, so they are kept as a tree: each
 * call names its function and the call that it was made from. A frame has all that it refers to.
 * It can have a set of stacks of each kind, and they share that tree.
 */
#pragma once

#include "model/stacks/functions.h"

#define STACK_DEPTH_MAX 1024

/* The kinds of stacks: the name of each, and then its struct stack_kind. */
#define STACK_KINDS(KIND)                                                                        \
	KIND(CPU, "cpu", "sample", "where the CPUs' time goes", COUNTS_EVENTS)                   \
	KIND(IPI, "ipi", "raise", "who sends the IPIs", COUNTS_EVENTS)                           \
	KIND(WAIT, "wait", "waiting", "where tasks wait", COUNTS_MICROSECONDS)                   \
	KIND(HOLDER, "holder", "waiting", "what the holders of locks did while others waited",   \
	     COUNTS_MICROSECONDS)                                                                \
	KIND(DISK, "disk", "read or dirtied", "what reads from the disks and writes to them",    \
	     COUNTS_BYTES)                                                                       \
	KIND(MEMORY, "memory", "still held", "what first touched the memory that is still held", \
	     COUNTS_BYTES, .is_level = true)

#define STACK_KIND_ID(id, ...) STACKS_OF_##id,
enum { STACK_KINDS(STACK_KIND_ID) STACKS_KINDS };

#define STACKS_THAT_NEED_WAITS (1U << STACKS_OF_WAIT | 1U << STACKS_OF_HOLDER)

enum stack_measure { COUNTS_EVENTS, COUNTS_MICROSECONDS, COUNTS_BYTES };

extern const struct stack_kind {
	const char *unit; /* what is counted */
	const char *purpose;
	enum stack_measure measure;
	bool is_level; /* each frame has all of it, so a sum has the latest frame's */
} stack_kinds[STACKS_KINDS];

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

/*
 * What has become known of a function of an earlier frame, which was `pending`. The path to `call`
 * takes the place of that function, or of the whole of a stack that ends in it.
 */
struct late_name {
	uint64_t id;
	int call;
	bool is_stack;
	int cut; /* of such a stack */
};

typedef LIST(struct late_name) late_list;
typedef LIST(struct function) function_list;
typedef LIST(struct stack_call) stack_call_list;
typedef LIST(struct stack) stack_list;

struct stack_set {
	struct stack_counts counts;
	double seconds; /* for which they were gathered */
	stack_list rows;
};

/* The section. */
struct stack_sets {
	function_list functions;
	stack_call_list calls;
	struct stack_set of[STACKS_KINDS];
	int first; /* the kind that was asked for first */
	late_list late;
	unsigned replaced; /* in a sum: how often a level was, which leaves calls behind */
	const char *note;  /* on what the stacks lack, and why; or NULL */
};

/* One set with its section's lists, which may have more than its rows refer to. */
struct stacks {
	struct stack_counts counts;
	double seconds;
	function_list functions;
	stack_call_list calls;
	stack_list rows;
	late_list late;
};

/* These four add to a sum's section. The first two return a place in its lists. */
int stacks_function(struct frame_sum *sum, const struct function *function);
int stacks_call(struct frame_sum *sum, int caller, int function);
void stacks_count(struct frame_sum *sum, int of, const struct stack *stack);
void stacks_name_late(struct frame_sum *sum, struct late_name late);
/* frame_merge() for this section alone. It leaves out what no row or late name refers to. */
void stacks_merge(struct frame_sum *sum, const struct stack_sets *part);

struct stack_set *stack_set_begin(struct stack_set *set, int of); /* makes it known */
/* The kind of the first set that is known, or NONE; with `after`, of the next. */
int stack_sets_first(const struct stack_sets *sets);
int stack_sets_next(const struct stack_sets *sets, int after);
#define stack_sets_each(of, sets) \
	for (int of = stack_sets_first(sets); of != NONE; of = stack_sets_next(sets, of))

/* These three are shallow. With NONE, or a set that is not known, the stacks are not known. */
struct stacks stacks_of_kind(const struct stack_sets *sets, int of);
struct stack_sets stack_sets_of(const struct stacks *stacks);		   /* as the only set */
void stack_sets_put(struct stack_sets *sets, const struct stacks *stacks); /* of its own lists */
struct stack_sets stack_sets_copy(const struct stack_sets *sets, struct arena *arena);

void stack_counts_add(struct stack_counts *sum, const struct stack_counts *part);
/* Sets the counts from the rows, as after some have been taken out. */
void stacks_recount(struct stacks *stacks);
/* Writes the places of a stack's functions, the innermost first, and returns how many. */
int stacks_path(const stack_call_list *calls, int call, int functions[STACK_DEPTH_MAX]);
