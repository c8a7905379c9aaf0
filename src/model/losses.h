/*
 * The section of a frame that says what sampletop itself could not count. All instruments add to
 * it.
 */
#pragma once

#include "model/values.h"

/* The kernel's tables that can fill. */
enum {
	TABLE_TASKS,
	TABLE_SHORT_LIVED,
	TABLE_ADDRESSES,
	TABLE_DESCENDANTS,
	TABLE_RINGS,
	TABLE_THREAD_STATES,
	TABLE_WAITS,
	TABLE_NOISE,
	TABLE_FILES,
	TABLE_CONNECTIONS,
	TABLE_MEMORY,
	TABLE_COUNT
};

/* Of such a table: its field in JSON, what it is called, and what makes room in it. */
struct table_words {
	const char *field, *name, *remedy;
};

extern const struct table_words table_words[TABLE_COUNT];

struct loss {
	uint64_t throttled, skipped; /* samples that perf held back, and the other missed ones */
	uint64_t recursion;	     /* runs of our programs, left out as another was running */
	uint64_t table_full, full[TABLE_COUNT]; /* counts that found no room, and by table */
	uint64_t ipi_unseen;			/* entries that /proc/interrupts has, and we lack */
	uint64_t switches_unseen;		/* events of the scheduler that the waits lack */
	uint64_t unexplained; /* by how much our ring's gaps differ from its drops */
	uint64_t shed;	      /* details of events that were left out, to spare a CPU */
	uint64_t unread;      /* programs and tables that could not be read */
};
