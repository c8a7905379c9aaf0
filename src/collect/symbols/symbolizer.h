/*
 * The child process that reads other people's ELF files and perf maps, with no privilege. It is
 * this program again, under another name, with a socket for standard input. It is handed
 * descriptors, and keeps nothing from one job to the next, so to lose it costs only the file that
 * it was reading.
 */
#pragma once

#include "collect/symbols/symbol_table.h"
#include "collect/symbols/elf_file.h"

#define SYMBOLIZER_NAME "sampletop-helper"
#define DEBUG_FILES_MAX 8

/*
 * A job is one of these as an int, with descriptors: the file; then, but for the first, an empty
 * one for the symbol table; and then any debug files. Its answer is a struct elf_identity.
 */
enum { JOB_IDENTIFY, JOB_FUNCTIONS, JOB_FUNCTIONS_AND_TABLE, JOB_PERF_MAP };

#define JOB_DESCRIPTORS_MAX (2 + DEBUG_FILES_MAX)

int symbolizer_main(void);
/* What it does for an ELF file. One that is none leaves the symbol table empty. */
void symbolizer_symbol_table(struct symbol_table *symbol_table, int fd, bool table,
			     const int *debug_fds, size_t debug_count);
