/* The text of a file or a pipe, without ever blocking. A recording may be compressed. */
#pragma once

#include "io/zstd/unpacker.h"

#define INPUT_PIECE_SIZE ((size_t)65536)

/* Where some text begins. In a compressed file, it is `within` the segment that is at `offset`. */
struct text_place {
	uint64_t offset, within;
};

enum input_kind { INPUT_PLAIN, INPUT_COMPRESSED, INPUT_EITHER };

struct input {
	int fd;
	bool seekable; /* read by offset, so several can share the descriptor */
	enum input_kind kind;
	struct text_place place; /* just after the text last given */
	uint64_t offset;	 /* of the next read */
	int failure;		 /* errno, if that is what ended it */
	bool ended, cut;	 /* the second: within a segment */
	bool has_more;		 /* without a read, so there is no need to poll */
	const char *damage;	 /* why text is missing before the next; the caller clears it */

	struct unpacker unpacker;
	uint64_t unwanted; /* text before the place that was sought */
	char *held;	   /* read, and not yet unpacked */
	size_t held_from, held_to;
};

static inline bool place_is_before(struct text_place a, struct text_place b)
{
	return a.offset != b.offset ? a.offset < b.offset : a.within < b.within;
}

/* INPUT_EITHER becomes one of the others, by the first bytes. */
struct input input_open(int fd, enum input_kind kind);
void input_free(struct input *input);
/* Reads at most once, and returns how much text it has put there, up to INPUT_PIECE_SIZE. */
size_t input_read(struct input *input, char *out);
/* From any offset of a compressed file, it goes on to the next segment. */
void input_seek(struct input *input, struct text_place place);
