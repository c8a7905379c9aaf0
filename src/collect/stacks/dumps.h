/*
 * Stacks that have met a file before it was read. Each waits here with its dump, and the kernel
 * goes on with it when the table has come.
 */
#pragma once

#include "collect/stacks/files.h"

struct unfinished_stack {
	struct stack_record *record; /* as far as it has come */
	int cpu;
	uint64_t when;
	uint64_t id; /* under which a frame has had it as it stood; else 0 */

	struct stack_dump *dump; /* NULL once the record is as good as it gets */
	struct mapping_list *mappings;
	struct stack_record *start; /* the record as the dump goes on from it */
	size_t bytes;
};

/* Zeroed, it is empty. */
struct dumps {
	LIST(struct unfinished_stack) stacks;
	size_t bytes;
	size_t freed_bytes; /* that have not gone back to the system */
	struct map lists;   /* of the last few seconds' mappings, by their keys */

	struct object *object; /* NULL until it is first needed */
	const struct bpf_program *program;
	struct unfinished_unwind *given;
};

void dumps_take_list(struct dumps *dumps, const struct mapping_list *list);
/* These two return whether they could. The first needs to have been given the mappings. */
bool dumps_add(struct dumps *dumps, const struct stack_record *record, int cpu,
	       const struct stack_dump *dump);
bool dumps_add_listed(struct dumps *dumps, const struct stack_record *record, int cpu,
		      const struct stack_dump *dump, const struct mapping_list *list);
/* Goes on with those whose files have been read. With `gives_up`, none is left waiting. */
void dumps_advance(struct dumps *dumps, struct code_files *files, bool gives_up);
/* Removes one that is finished, and leaves it zeroed in the list until the next advance. */
void dumps_drop(struct dumps *dumps, struct unfinished_stack *stack);
void dumps_free(struct dumps *dumps);
