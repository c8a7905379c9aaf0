/*
 * The child process that reads other people's ELF files and perf maps, with no privilege. It is
 * this program again, under another name, with a socket for standard input. It is handed
 * descriptors. It keeps nothing from one job to the next, or else the lines of one file alone, so
 * to lose it costs only the file that it was reading.
 */
#pragma once

#include "collect/symbols/jobs.h"

#define SYMBOLIZER_NAME "sampletop-helper"

int symbolizer_main(void);
/* What it does for an ELF file. One that is none leaves the symbol table empty. */
void symbolizer_symbol_table(struct symbol_table *symbol_table, int fd, bool table,
			     const int *debug_fds, size_t debug_count);
