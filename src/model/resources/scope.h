/* The rows of disk, network and memory that belong to some processes. */
#pragma once

#include "model/groups.h"

/* Zeroed but for its subject, it has all. A subject overrides the filter and the name. */
struct process_scope {
	struct subject subject;
	const struct task_filter *filter; /* may be NULL */
	const char *text;		  /* part of a name, a path or an address; may be NULL */
	const struct members *members;	  /* of the subject, if that is a group */
	bool only_followed;
};

bool scope_has_all(const struct process_scope *scope);
/*
 * Takes the others out of a shallow copy of a frame. The bytes of their files and connections go to
 * the rest, so that the sums still hold.
 */
void scope_narrow(const struct process_scope *scope, struct frame *frame, struct arena *arena);
