/*
 * The text of a Zstandard file, a piece at a time and in bounded memory. It does no reading itself.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define UNPACKER_MAGIC_SIZE 4

struct unpacker {
	struct ZSTD_DCtx_s *context;
	uint64_t offset;  /* in the file, of the first byte that has not been taken */
	uint64_t segment; /* in the file, of the one that is being unpacked */
	uint64_t given;	  /* bytes of that segment's text so far */
	size_t hint;	  /* how much input zstd wants next; 0 between two segments */
	bool holds_text;  /* zstd may have more without any input */
	bool hunting;	  /* for the start of a segment */
};

/* What came of one piece. */
struct unpacked {
	size_t taken, size; /* of the input, and of the text */
	const char *damage; /* why the rest of a segment is lost; the next one is then looked for */
};

bool unpacker_knows(const char *start); /* by a file's first UNPACKER_MAGIC_SIZE bytes */
/* Its next input is from `offset`. It passes over all that lies before a segment. */
void unpacker_begin(struct unpacker *unpacker, uint64_t offset);
void unpacker_free(struct unpacker *unpacker);
/* If it takes and gives nothing, it needs more input. */
struct unpacked unpacker_unpack(struct unpacker *unpacker, const char *in, size_t length, char *out,
				size_t room);
