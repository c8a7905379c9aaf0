/*
 * Gets the symbol tables of reported files, on a thread of its own since that can block. The thread
 * opens each file and hands it to the symbolizer. While one file holds it up, another thread is
 * started.
 */
#pragma once

#include "collect/symbols/helper.h"

enum errand_result {
	ERRAND_READ,
	ERRAND_IS_PYTHON, /* this comes ahead of the errand's own result */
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
	struct elf_identity identity; /* for lines; the answer to a symbol table has it */
	struct job *lines;    /* for lines, in place of a symbol table; its owner frees it */
	struct helper helper; /* that has those open, which goes with the errand and comes back */

	/* The answer. */
	enum errand_result result;
	struct symbol_table symbol_table;
	struct python_identity python;
	char *locations; /* for locations_read() */
	size_t location_bytes, helper_bytes;
	uint64_t began_ns, took_ns;
	uint64_t spent_ns; /* of the symbolizer's CPU */
};

void errand_free(struct errand *errand); /* all that it holds, and its helper */

/* For `identifier`, see finder_open(). One that is `for_lines` takes only those errands. */
struct symbol_loader *symbol_loader_new(int identifier, bool for_lines);
void symbol_loader_free(struct symbol_loader *symbol_loader);
void symbol_loader_ask(struct symbol_loader *symbol_loader, const struct errand *errand);
/* Takes the first that was done, if there is one, with its symbol table. It never waits. */
bool symbol_loader_take(struct symbol_loader *symbol_loader, struct errand *errand);
