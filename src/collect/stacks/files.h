/*
 * The files that samples have met, by their slots. Each is read once for all processes, has its
 * table put into the kernel, and is dropped when no sample has met it for a while.
 */
#pragma once

#include "collect/stacks/unwinder.h"
#include "collect/symbols/symbol_loader.h"

struct code_file {
	char name[EVENT_NAME_MAX];
	uint32_t kind;
	struct symbol_table symbol_table;
	uint32_t first_page, pages;
	bool reading;	  /* the symbol loader has it */
	bool wants_room;  /* for its unwind table, which it still holds */
	bool retired;	  /* no new sample can meet it */
	unsigned misses;  /* times that it could not be read */
	uint64_t expires; /* when it is dropped to be tried again; or NEVER */

	/* Of a JIT's map, which is read again as it grows. */
	uint64_t read_at, next_read, version;
};

struct code_files {
	struct unwinder *unwinder;
	struct symbol_loader *symbol_loader;
	struct code_file *slots[FILE_SLOTS];
	bool *page_taken;
	size_t count, symbol_table_bytes;
	unsigned reading;
	uint64_t file_events; /* as last seen */
	uint64_t last_file_event, next_sweep;
	uint64_t spent_ns; /* by the symbolizer, since the owner last took this */
	bool crowded;	   /* a table waits for room */
};

void files_open(struct code_files *files, struct unwinder *unwinder);
void files_close(struct code_files *files);

/* Takes in new-file events and finished symbol tables. */
void files_step(struct code_files *files);
/*
 * Whether code that ran at `when` has the names that it will ever have. If not, they are on their
 * way, and with `urgent` at once.
 */
bool files_are_named(struct code_files *files, uint32_t slot, uint64_t when, bool urgent);

/* Files go in two steps. Between them, every record that may refer to one must be dealt with. */
void files_retire_unused(struct code_files *files);
void files_release_retired(struct code_files *files);
