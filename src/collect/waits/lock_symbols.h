/* Looks up the variable that a lock is, in the files that its process has mapped. */
#pragma once

#include "collect/symbols/jobs.h"
#include "collect/threads/inquiries.h"

struct symbol_inquiry {
	struct inquiry inquiry;
	uint64_t id, address;
	int tid;
	char name[VARIABLE_NAME_SIZE]; /* empty for a lock on the heap or a stack */
};

void lock_symbols_look_up(struct inquiry *inquiry);
