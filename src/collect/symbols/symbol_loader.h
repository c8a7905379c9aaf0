/*
 * Gets the symbol tables of reported files, on a thread of its own since that can block. The thread
 * opens each file and hands it to the symbolizer. While one file holds it up, another thread is
 * started.
 */
#pragma once

#include "collect/symbols/finder.h"

enum errand_result {
	ERRAND_READ,
	ERRAND_UNCHANGED, /* a perf map is as it was */
	ERRAND_NOT_FOUND,
	ERRAND_FAILED, /* the symbolizer did not survive it */
};

struct errand {
	/* The question. */
	uint32_t slot;
	struct file_event file_event;
	bool table, our_root;
	uint64_t asked_ns;
	uint64_t version; /* of the perf map that was last read; the answer has the new one */

	/* The answer. */
	enum errand_result result;
	struct symbol_table symbol_table;
	uint64_t began_ns, took_ns;
	uint64_t spent_ns; /* of the symbolizer's CPU */
};

struct symbol_loader *symbol_loader_new(int identifier); /* see finder_open() */
void symbol_loader_free(struct symbol_loader *symbol_loader);
void symbol_loader_ask(struct symbol_loader *symbol_loader, const struct errand *errand);
/* Takes one that is done, if there is one, with its symbol table. It never waits. */
bool symbol_loader_take(struct symbol_loader *symbol_loader, struct errand *errand);
