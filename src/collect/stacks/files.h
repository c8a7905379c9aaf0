/*
 * The files that samples have met, by their slots. Each is read once for all processes, has its
 * table put into the kernel, and is dropped when no sample has met it for a while.
 */
#pragma once

#include "collect/stacks/line_service.h"
#include "collect/stacks/unwinder.h"

struct code_file {
	char name[PATH_NAME_MAX];
	uint32_t kind;
	struct symbol_table symbol_table;
	struct file_lines lines;
	uint32_t first_page, pages;
	bool is_interpreter;
	bool is_listed;	  /* and no stack has come to it */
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
	struct line_service lines;
	struct code_file *slots[FILE_SLOTS];
	bool *page_taken;
	size_t count, symbol_table_bytes;
	unsigned reading;
	uint64_t file_events; /* as last seen */
	uint64_t last_file_event, next_sweep;
	bool crowded;	      /* a table waits for room */
	bool retiring;	      /* some are between their two steps */
	bool is_urgent;	      /* the run is ending, so nothing pauses */
	struct sentence note; /* on the latest thing that the stacks lack */
};

void files_open(struct code_files *files, struct unwinder *unwinder);
void files_close(struct code_files *files);

/* Takes in new-file events and finished symbol tables. */
void files_step(struct code_files *files);
/* Whether a file's table is yet to come. One that is only listed is read for the asking. */
bool files_are_reading(struct code_files *files, uint32_t slot);

enum naming {
	NAMING_FINAL,
	NAMING_SOON,  /* its file, its lines or its JIT's map are being read */
	NAMING_MAYBE, /* its JIT has no name for it so far */
};

/* Of a user frame that ran at `when`. What is missing is asked for. */
enum naming files_naming(struct code_files *files, uint64_t frame, uint64_t when);

static inline uint32_t frame_slot(uint64_t frame)
{
	return (uint32_t)(frame >> FRAME_OFFSET_BITS);
}

static inline uint64_t frame_offset(uint64_t frame)
{
	return frame % (UINT64_C(1) << FRAME_OFFSET_BITS);
}

/* Files go in two steps. Between them, every record that may refer to one must be dealt with. */
void files_retire_unused(struct code_files *files);
void files_release_retired(struct code_files *files);
