/* Lines of bounded length from a file or a pipe, without ever blocking. */
#pragma once

#include "io/input.h"

#define LINE_BYTES_MAX (16 << 20)

struct lines {
	struct input input;
	size_t limit;
	struct text_place place; /* of the next line */
	uint64_t number;	 /* of the lines before it */

	char *data;
	size_t start, scanned, end, room;
	bool skipping;
};

/* Good until the next call. It has no byte-order mark, no outer spaces and no NUL at its end. */
struct text_line {
	const char *text;
	size_t length;
	struct text_place place;
	uint64_t number; /* from 1 */
	bool unended;	 /* the input ends in it */
};

/* With LINES_DAMAGED, some of a compressed file is lost, and the text says why. */
enum lines_result { LINES_READY, LINES_TOO_LONG, LINES_DAMAGED, LINES_LATER, LINES_END };

struct lines lines_open(int fd, size_t limit);
struct lines lines_open_recording(int fd); /* which may be compressed */
void lines_free(struct lines *lines);
/*
 * Skips blank lines. It reads at most once, so LINES_LATER means: poll, unless the input has more,
 * and call again.
 */
enum lines_result lines_next(struct lines *lines, struct text_line *line);
void lines_seek(struct lines *lines, struct text_place place, uint64_t number);
