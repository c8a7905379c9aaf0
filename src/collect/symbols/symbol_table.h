/* All that we need of one file of code, as plain data: its functions and its unwind table. */
#pragma once

#include <linux/types.h>
#include <stdint.h>

#include "base/memory.h"

#include "bpf/unwind/unwind.h"

#define SYMBOL_TABLE_ROWS_MAX (8U << 20)
#define SYMBOL_TABLE_RULES_MAX 65536U
#define SYMBOL_TABLE_FUNCTIONS_MAX (4U << 20)
#define SYMBOL_TABLE_NAMES_MAX (128U << 20) /* bytes; functions beyond that go without */

struct function_extent {
	uint64_t start;	  /* an offset in the file, or a JIT's address */
	uint64_t address; /* of the start, as the file's symbols and addr2line have it */
	uint32_t size;
	uint32_t name; /* its place in `names`; 0 for none */
};

/* Zeroed, it is empty. */
struct symbol_table {
	LIST(struct unwind_row) rows;
	LIST(struct unwind_rule) rules;
	LIST(struct function_extent) functions; /* in rising order */
	LIST(char) names;
	bool ends_at_zero; /* see union file_table */
	bool has_lines;
	bool lacks_decoder; /* so code with no table has no rules */
};

/* Keeps a name, demangled, and returns its place; 0 if it is beyond the limits. */
uint32_t symbol_table_add_name(struct symbol_table *symbol_table, const char *name, size_t length);
const struct function_extent *symbol_table_find(const struct symbol_table *symbol_table,
						uint64_t offset);
size_t symbol_table_bytes(const struct symbol_table *symbol_table);
void symbol_table_drop_table(struct symbol_table *symbol_table);
void symbol_table_free(struct symbol_table *symbol_table);

bool symbol_table_write(const struct symbol_table *symbol_table, int fd);
/* The writer is not trusted. After a failure the symbol table is empty. */
bool symbol_table_read(struct symbol_table *symbol_table, int fd);
