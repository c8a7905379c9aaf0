/*
 * The lines of one file's addresses, which are asked for as samples meet them. A helper of its own
 * keeps the file open for as long as new addresses keep coming.
 */
#pragma once

#include "collect/lines/locations.h"
#include "collect/symbols/symbol_loader.h"

/* Zeroed, the file has none. */
struct file_lines {
	bool has_any;
	struct elf_identity identity;
	struct locations locations;
	LIST(uint64_t) wanted; /* offsets that have not been asked for yet */
	bool is_asking;	       /* the errand has the helper */
	unsigned failures;

	struct helper helper;
	size_t helper_bytes;
	uint64_t answered_at, opening_ns; /* the second is the CPU time of its first answer */
	uint64_t next_opening;
};

/* Returns false while they are on their way. Else `count` may be 0, if that offset has none. */
bool file_lines_find(struct file_lines *lines, uint64_t offset, const struct source_frame **frames,
		     int *count);
/* Makes `errand` one for some that are wanted, and returns whether it is time for that. */
bool file_lines_ask(struct file_lines *lines, bool urgent, struct errand *errand);
/* Returns false if the file's lines have been given up. */
bool file_lines_take(struct file_lines *lines, struct errand *errand);
void file_lines_rest(struct file_lines *lines); /* ends its helper */
void file_lines_free(struct file_lines *lines);
