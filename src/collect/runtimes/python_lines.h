/* The three formats in which CPython keeps the lines of a code object's instructions. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct python_line_table {
	const uint8_t *bytes; /* untrusted, and maybe only the start of it */
	size_t size;
	int minor, first_line;
};

/* The instruction is counted in units of two bytes. Returns 0 if it has no line. */
int python_line_at(const struct python_line_table *table, int instruction);
