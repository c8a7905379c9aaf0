#include "io/lines.h"

#include <ctype.h>
#include <errno.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

#define READ_SIZE ((size_t)65536)
#define HEADER_START "{\"type\":\"header\""

struct lines lines_open(int fd, size_t limit)
{
	struct stat file;
	bool seekable = !fstat(fd, &file) && S_ISREG(file.st_mode);

	return (struct lines){ fd, seekable, limit,
			       .offset = seekable ? (uint64_t)lseek(fd, 0, SEEK_CUR) : 0 };
}

void lines_free(struct lines *lines)
{
	free(lines->data);
	lines->data = NULL;
}

void lines_seek(struct lines *lines, uint64_t offset, uint64_t number)
{
	*lines = (struct lines){ .fd = lines->fd,
				 .seekable = true,
				 .limit = lines->limit,
				 .offset = offset,
				 .number = number,
				 .data = lines->data,
				 .room = lines->room };
}

/*
 * One read. What is held moves to the front first, or to a larger buffer if it is over half of this
 * one.
 */
static void fill(struct lines *lines)
{
	size_t held = lines->end - lines->start;

	if (!lines->seekable && poll(&(struct pollfd){ lines->fd, POLLIN, 0 }, 1, 0) <= 0)
		return;
	if (lines->room - lines->end < READ_SIZE) {
		char *old = lines->data;

		if (held + READ_SIZE > lines->room / 2)
			lines->data = xcalloc(lines->room = 2 * (held + READ_SIZE), 1);
		if (held)
			memmove(lines->data, old + lines->start, held);
		if (old != lines->data)
			free(old);
		lines->start = 0;
		lines->end = held;
	}

	char *to = lines->data + lines->end;
	ssize_t got = lines->seekable
			      ? pread(lines->fd, to, READ_SIZE, (off_t)(lines->offset + held))
			      : read(lines->fd, to, READ_SIZE);

	if (got < 0 && errno != EAGAIN && errno != EINTR)
		lines->failure = errno;
	lines->ended = !got || lines->failure;
	lines->end += (size_t)MAX(got, 0);
}

static void consume(struct lines *lines, size_t bytes)
{
	lines->start += bytes;
	lines->offset += bytes;
	lines->scanned -= MIN(lines->scanned, bytes);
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
	*line = (struct text_line){ text, length, lines->offset, lines->number + 1,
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
			*line = (struct text_line){ text, length, lines->offset,
						    lines->number + 1 };
			lines->skipping = true;
			return LINES_TOO_LONG;
		}
		if (lines->skipping && held) {
			consume(lines, length + !!newline);
			lines->number += !!newline;
			lines->skipping = !newline;
		} else if (newline || (held && lines->ended)) {
			if (take(lines, line, length, newline))
				return LINES_READY;
		} else if (lines->ended || filled) {
			return lines->ended ? LINES_END : LINES_LATER;
		} else {
			fill(lines);
			filled = true;
		}
	}
}
