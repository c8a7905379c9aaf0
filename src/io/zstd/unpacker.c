#include "io/zstd/unpacker.h"

#include <endian.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/memory.h"

#define WINDOW_LOG_MAX 27 /* 128 MB, as zstd itself allows unasked */
#define BLOCK_HEADER_SIZE 3

/* Other programs' files, such as pzstd's, may begin with a segment that has no text. */
bool unpacker_knows(const char *start)
{
	uint32_t magic;

	memcpy(&magic, start, sizeof(magic));
	return le32toh(magic) == ZSTD_MAGICNUMBER ||
	       (le32toh(magic) & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

void unpacker_begin(struct unpacker *unpacker, uint64_t offset)
{
	ZSTD_DCtx *context = unpacker->context ? unpacker->context : xallocated(ZSTD_createDCtx());

	ZSTD_DCtx_reset(context, ZSTD_reset_session_only);
	ZSTD_DCtx_setParameter(context, ZSTD_d_windowLogMax, WINDOW_LOG_MAX);
	*unpacker = (struct unpacker){ .context = context, .offset = offset, .hunting = true };
}

void unpacker_free(struct unpacker *unpacker)
{
	ZSTD_freeDCtx(unpacker->context);
	unpacker->context = NULL;
}

/* Returns how much lies before a segment, or before the last bytes, which may begin one. */
static size_t hunt(struct unpacker *unpacker, const char *in, size_t length)
{
	uint32_t magic = htole32(ZSTD_MAGICNUMBER);
	const char *found = memmem(in, length, &magic, sizeof(magic));
	size_t passed = found ? (size_t)(found - in) : length - MIN(length, sizeof(magic) - 1);

	unpacker->hunting = !found;
	unpacker->offset += passed;
	return passed;
}

/*
 * A call that fails loses all its text. So each gets one block, without the header of the next,
 * which zstd asks for too, and only once the last block's text is out.
 */
static size_t next_piece(const struct unpacker *unpacker, size_t length)
{
	size_t hint = unpacker->hint;

	if (unpacker->holds_text)
		return 0;
	return MIN(length, hint > BLOCK_HEADER_SIZE ? hint - BLOCK_HEADER_SIZE : MAX(hint, 1));
}

static const char *damage_in_words(size_t code)
{
	return ZSTD_getErrorCode(code) == ZSTD_error_frameParameter_windowTooLarge
		       ? "its window is beyond the limit of 128 MB; compress it without --long"
		       : ZSTD_getErrorName(code);
}

static struct unpacked unpack_piece(struct unpacker *unpacker, ZSTD_inBuffer in, ZSTD_outBuffer out)
{
	bool begins = !unpacker->hint;
	size_t hint = ZSTD_decompressStream(unpacker->context, &out, &in);

	if (ZSTD_isError(hint)) {
		unpacker_begin(unpacker, unpacker->offset + begins);
		return (struct unpacked){ .taken = begins, .damage = damage_in_words(hint) };
	}
	if (begins) {
		unpacker->segment = unpacker->offset;
		unpacker->given = 0;
	}
	unpacker->hint = hint;
	unpacker->holds_text = hint && out.pos == out.size;
	unpacker->offset += in.pos;
	unpacker->given += out.pos;
	return (struct unpacked){ .taken = in.pos, .size = out.pos };
}

struct unpacked unpacker_unpack(struct unpacker *unpacker, const char *in, size_t length, char *out,
				size_t room)
{
	struct unpacked sum = { .taken = unpacker->hunting ? hunt(unpacker, in, length) : 0 };

	while (!unpacker->hunting && !sum.size && (sum.taken < length || unpacker->holds_text)) {
		ZSTD_inBuffer piece = { in + sum.taken, next_piece(unpacker, length - sum.taken) };
		struct unpacked part =
			unpack_piece(unpacker, piece, (ZSTD_outBuffer){ .dst = out, .size = room });

		sum = (struct unpacked){ sum.taken + part.taken, part.size, part.damage };
	}
	return sum;
}
