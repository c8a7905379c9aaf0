#include "collect/runtimes/python_lines.h"

#include <limits.h>
#include <stdbool.h>

#define NO_LINE_IN_PAIRS (-128)

/* The kinds of entry from 3.11. Those below the first stay on their line. */
enum { ENTRY_ONE_LINE = 10, ENTRY_NO_COLUMNS = 13, ENTRY_LONG, ENTRY_NO_LINE };

static int signed_byte(uint8_t byte)
{
	return byte < 128 ? byte : byte - 256;
}

/* 3.9: each pair moves the offset, and from there on the line. */
static int64_t line_in_lnotab(const struct python_line_table *table, int offset)
{
	int64_t line = table->first_line;

	for (size_t at = 0; at + 1 < table->size && (offset -= table->bytes[at]) >= 0; at += 2)
		line += signed_byte(table->bytes[at + 1]);
	return line;
}

/* 3.10: each pair is the length of a range, and how its line differs. */
static int64_t line_in_pairs(const struct python_line_table *table, int offset)
{
	int64_t line = table->first_line;

	for (size_t at = 0; at + 1 < table->size; at += 2) {
		int change = signed_byte(table->bytes[at + 1]);

		line += change == NO_LINE_IN_PAIRS ? 0 : change;
		if ((offset -= table->bytes[at]) < 0)
			return change == NO_LINE_IN_PAIRS ? 0 : line;
	}
	return 0;
}

/* Six bits to a byte, with the sign in the lowest. */
static int64_t signed_varint(const struct python_line_table *table, size_t at)
{
	int64_t value = 0;

	for (int shift = 0; at < table->size && shift < 36; shift += 6) {
		value |= (int64_t)(table->bytes[at] & 63) << shift;
		if (!(table->bytes[at++] & 64))
			break;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

/* From 3.11: only the first byte of an entry has its top bit set, with its kind and its length. */
static int64_t line_in_locations(const struct python_line_table *table, int instruction)
{
	int64_t line = table->first_line;

	for (size_t at = 0; at < table->size; at++) {
		int kind = table->bytes[at] >> 3 & 15;

		if (table->bytes[at] < 0x80)
			continue;
		if (kind == ENTRY_NO_COLUMNS || kind == ENTRY_LONG)
			line += signed_varint(table, at + 1);
		else if (kind >= ENTRY_ONE_LINE && kind < ENTRY_NO_COLUMNS)
			line += kind - ENTRY_ONE_LINE;
		if ((instruction -= (table->bytes[at] & 7) + 1) < 0)
			return kind == ENTRY_NO_LINE ? 0 : line;
	}
	return 0;
}

int python_line_at(const struct python_line_table *table, int instruction)
{
	int64_t line = table->minor >= 11   ? line_in_locations(table, instruction)
		       : table->minor == 10 ? line_in_pairs(table, 2 * instruction)
					    : line_in_lnotab(table, 2 * instruction);

	return line > 0 && line <= INT_MAX ? (int)line : 0;
}
