/* What the rows of disk, network and memory have in common. */
#pragma once

#include "model/values.h"

struct process {
	int pid;	      /* NONE outside our namespace, and for several of one name */
	char comm[COMM_SIZE]; /* empty where no task is known */
	bool followed;	      /* it has passed the filters of the run, or is a COMMAND's */
};

/* The bytes that have no row. The second is a part of the first. */
struct rest_bytes {
	uint64_t all, followed;
};

static inline void rest_add(struct rest_bytes *rest, bool followed, uint64_t bytes)
{
	rest->all += bytes;
	rest->followed += followed ? bytes : 0;
}

/* For keeping a row: one that was asked for gives way only to a far heavier one. */
static inline double process_worth(const struct process *process, uint64_t bytes)
{
	return (double)bytes * (process->followed ? 1024 : 1);
}
