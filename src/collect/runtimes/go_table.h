/*
 * The table that every Go program has of its own functions, .gopclntab, from Go 1.16 on. It is
 * untrusted, so for the symbolizer alone: what lies outside it is read as 0.
 */
#pragma once

#include "collect/lines/source_frame.h"
#include "collect/symbols/elf_file.h"

struct go_table {
	struct elf_file *file;
	const uint8_t *bytes;
	size_t size;
	uint64_t address;
	int version; /* the first that has its format: 16, 18 or 20 */
	uint64_t count, text;
	uint64_t names, units, files, values, functions; /* where its parts begin in it */
	uint64_t function_data;				 /* an address, or 0 */
	uint64_t first, end;				 /* of all its code */
};

#define GO_IS_OUTERMOST 1
#define GO_WRITES_SP 2

struct go_function {
	uint64_t address, end;
	const char *name;
	unsigned flags;
	uint64_t record; /* where it is described in the table */
};

/* A value that holds for the addresses of a function up to `end`. */
struct go_step {
	uint64_t address, end;
	int32_t value;
	uint64_t next;
};

bool go_table_open(struct go_table *table, struct elf_file *file); /* nothing needs closing */
struct go_function go_table_function(const struct go_table *table, uint64_t place);
/* The bytes that a function has put on the stack. Call go_table_step() for the first, too. */
struct go_step go_table_depths(const struct go_table *table, const struct go_function *function);
bool go_table_step(const struct go_table *table, struct go_step *step);
/* Returns how many frames that address has, the innermost first; 0 if it is no Go code. */
int go_table_locate(const struct go_table *table, uint64_t address,
		    struct source_frame frames[SOURCE_FRAMES_MAX]);
void go_table_find_inlined(const struct go_table *table, struct inlining_search *search);
