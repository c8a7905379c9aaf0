#include "io/lines.h"

#include <ctype.h>

#include "base/memory.h"

#define HEADER_START "{\"type\":\"header\""

static struct lines lines_of(struct input input, size_t limit)
{
	return (struct lines){ .input = input, .limit = limit, .place = input.place };
}

struct lines lines_open(int fd, size_t limit)
{
	return lines_of(input_open(fd, INPUT_PLAIN), limit);
}

struct lines lines_open_recording(int fd)
{
	return lines_of(input_open(fd, INPUT_EITHER), LINE_BYTES_MAX);
}

void lines_free(struct lines *lines)
{
	input_free(&lines->input);
	free(lines->data);
	lines->data = NULL;
}

void lines_seek(struct lines *lines, struct text_place place, uint64_t number)
{
	input_seek(&lines->input, place);
	*lines = (struct lines){ .input = lines->input,
				 .limit = lines->limit,
				 .place = place,
				 .number = number,
				 .data = lines->data,
				 .room = lines->room };
}

/* A line's place is in the segment that has its first byte, wherever the reading began. */
static void consume(struct lines *lines, size_t bytes)
{
	struct text_place end = lines->input.place;
	size_t held = lines->end - lines->start - bytes;

	lines->start += bytes;
	lines->scanned -= MIN(lines->scanned, bytes);
	if (lines->input.kind != INPUT_COMPRESSED)
		lines->place.offset += bytes;
	else if (held <= end.within)
		lines->place = (struct text_place){ end.offset, end.within - held };
	else
		lines->place.within += bytes;
}

/*
 * One read. What is held moves to the front first, or to a larger buffer if it is over half of this
 * one.
 */
static void fill(struct lines *lines)
{
	size_t held = lines->end - lines->start;

	if (lines->room - lines->end < INPUT_PIECE_SIZE) {
		char *old = lines->data;

		if (held + INPUT_PIECE_SIZE > lines->room / 2)
			lines->data = xcalloc(lines->room = 2 * (held + INPUT_PIECE_SIZE), 1);
		if (held)
			memmove(lines->data, old + lines->start, held);
		if (old != lines->data)
			free(old);
		lines->start = 0;
		lines->end = held;
	}
	lines->end += input_read(&lines->input, lines->data + lines->end);
	if (!held)
		consume(lines, 0); /* a new segment may have begun */
}

/* The line that the damage has cut goes with it. */
static enum lines_result take_damage(struct lines *lines, struct text_line *line)
{
	const char *why = lines->input.damage;

	*line = (struct text_line){ why, strlen(why), lines->place, lines->number + 1 };
	consume(lines, lines->end - lines->start);
	lines->input.damage = NULL;
	lines->skipping = false;
	return LINES_DAMAGED;
}

/* Takes off a byte-order mark and outer spaces, a CR among them. */
static void trim(struct text_line *line)
{
	if (line->length >= 3 && !memcmp(line->text, "\xef\xbb\xbf", 3)) {
		line->text += 3;
		line->length -= 3;
	}
	for (; line->length && isspace((unsigned char)*line->text); line->length--)
		line->text++;
	while (line->length && isspace((unsigned char)line->text[line->length - 1]))
		line->length--;
}

/* A header starts a line of its own, also behind a cut line or a greeting that has no newline. */
static bool take(struct lines *lines, struct text_line *line, size_t length, bool newline)
{
	const char *text = lines->data + lines->start;
	const char *header =
		length ? memmem(text + 1, length - 1, HEADER_START, strlen(HEADER_START)) : NULL;

	if (header) {
		length = (size_t)(header - text);
		newline = false;
	}
	*line = (struct text_line){ text, length, lines->place, lines->number + 1,
				    !newline && !header };
	consume(lines, length + newline);
	lines->number += newline;
	trim(line);
	return line->length;
}

/*
 * A line that is too long is told of once, and then skipped as it comes, so it is never held whole.
 */
enum lines_result lines_next(struct lines *lines, struct text_line *line)
{
	for (bool filled = false;;) {
		size_t held = lines->end - lines->start;
		const char *text = held ? lines->data + lines->start : "";
		const char *newline = memchr(text + lines->scanned, '\n', held - lines->scanned);
		size_t length = newline ? (size_t)(newline - text) : held;

		/* Kept, since a line may be taken in many pieces: one for each header in it. */
		lines->scanned = length;
		if (length > lines->limit && !lines->skipping) {
			*line = (struct text_line){ text, length, lines->place, lines->number + 1 };
			lines->skipping = true;
			return LINES_TOO_LONG;
		}
		if (lines->skipping && held) {
			consume(lines, length + !!newline);
			lines->number += !!newline;
			lines->skipping = !newline;
		} else if (newline || (held && lines->input.ended)) {
			if (take(lines, line, length, newline))
				return LINES_READY;
		} else if (lines->input.damage) {
			return take_damage(lines, line);
		} else if (lines->input.ended || filled) {
			return lines->input.ended ? LINES_END : LINES_LATER;
		} else {
			fill(lines);
			filled = true;
		}
	}
}
