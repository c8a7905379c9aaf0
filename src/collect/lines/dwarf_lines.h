/*
 * The lines and inlined functions of addresses, from DWARF. A unit is read when an address first
 * lies in it. It is untrusted, so for the symbolizer alone.
 */
#pragma once

#include "collect/lines/source_frame.h"
#include "collect/symbols/elf_file.h"

/* Opens a file that the debug information names; -1 if it cannot. */
typedef int file_borrower(const char *path);

struct dwarf_lines *dwarf_lines_open(const struct elf_file *file,
				     file_borrower *borrow); /* or NULL */
void dwarf_lines_close(struct dwarf_lines *lines);
/* Returns how many frames that address has, the innermost first. */
int dwarf_lines_locate(struct dwarf_lines *lines, uint64_t address,
		       struct source_frame frames[SOURCE_FRAMES_MAX]);
void dwarf_lines_find_inlined(struct dwarf_lines *lines, struct inlining_search *search);
