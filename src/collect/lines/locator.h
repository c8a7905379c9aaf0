/* The symbolizer's side of lines: one file, kept open while its addresses are asked for. */
#pragma once

#include "collect/lines/dwarf_lines.h"
#include "collect/runtimes/go_table.h"

/* Zeroed, it is closed. */
struct locator {
	struct elf_file file, debug;
	struct go_table go;
	struct dwarf_lines *dwarf;
	file_borrower *borrow;
	bool is_open, has_debug, has_go, has_tried_dwarf;
};

/* The descriptors must stay open for as long as it is. */
bool locator_open(struct locator *locator, int fd, const int *debug_fds, size_t debug_count,
		  file_borrower *borrow);
/* Writes as locations_write() does. False if there is debug information that cannot be read. */
bool locator_answer(struct locator *locator, const uint64_t *offsets, size_t count, FILE *answer);
void locator_close(struct locator *locator);
