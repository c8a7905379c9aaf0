/* The section of a frame that has a COMMAND's processes as they end, for the report's chart. */
#pragma once

#include "model/values.h"

#define LIFETIMES_MAX 1024 /* of one frame */
#define LIFETIME_WORDS_MAX 200

struct lifetime {
	int pid, ppid;
	char comm[COMM_SIZE];
	const char *cmdline; /* its first LIFETIME_WORDS_MAX bytes, or NULL */
	int64_t start_ns, end_ns;
	uint64_t runtime_ns;
};

struct lifetimes {
	LIST(struct lifetime) rows;
	uint64_t rest; /* shorter ones, that have no row */
};

/* With a copy of its text. At `most` rows, the shorter half go to the rest. */
void lifetimes_add(struct lifetimes *lifetimes, const struct lifetime *lifetime, size_t most,
		   struct arena *arena);
