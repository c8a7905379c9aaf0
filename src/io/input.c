#include "io/input.h"

#include <errno.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

struct input input_open(int fd, enum input_kind kind)
{
	struct stat file;
	bool seekable = !fstat(fd, &file) && S_ISREG(file.st_mode);
	struct input input = { .fd = fd, .seekable = seekable, .kind = kind };
	char start[UNPACKER_MAGIC_SIZE] = "";

	if (seekable && kind == INPUT_EITHER)
		input.kind = pread(fd, start, sizeof(start), lseek(fd, 0, SEEK_CUR)) > 0 &&
					     unpacker_knows(start)
				     ? INPUT_COMPRESSED
				     : INPUT_PLAIN;
	if (seekable)
		input_seek(&input, (struct text_place){ (uint64_t)lseek(fd, 0, SEEK_CUR) });
	return input;
}

void input_free(struct input *input)
{
	unpacker_free(&input->unpacker);
	free(input->held);
	input->held = NULL;
}

void input_seek(struct input *input, struct text_place place)
{
	*input = (struct input){ .fd = input->fd,
				 .seekable = true,
				 .kind = input->kind,
				 .place = place,
				 .offset = place.offset,
				 .unpacker = input->unpacker,
				 .unwanted = place.within,
				 .held = input->held };
	if (input->kind == INPUT_COMPRESSED)
		unpacker_begin(&input->unpacker, place.offset);
}

static size_t read_once(struct input *input, char *out, size_t room)
{
	if (!input->seekable && poll(&(struct pollfd){ input->fd, POLLIN, 0 }, 1, 0) <= 0)
		return 0;

	ssize_t got = input->seekable ? pread(input->fd, out, room, (off_t)input->offset)
				      : read(input->fd, out, room);

	if (got < 0 && errno != EAGAIN && errno != EINTR)
		input->failure = errno;
	input->ended = !got || input->failure;
	input->offset += (size_t)MAX(got, 0);
	return (size_t)MAX(got, 0);
}

/* Only while no more than a few bytes are held. */
static void hold_more(struct input *input)
{
	size_t held = input->held_to - input->held_from;

	input->held = input->held ? input->held : xcalloc(INPUT_PIECE_SIZE, 1);
	memmove(input->held, input->held + input->held_from, held);
	input->held_from = 0;
	input->held_to = held + read_once(input, input->held + held, INPUT_PIECE_SIZE - held);
}

/* A pipe's first bytes cannot be looked at without taking them. */
static size_t read_start(struct input *input, char *out)
{
	hold_more(input);
	if (input->held_to >= UNPACKER_MAGIC_SIZE && unpacker_knows(input->held)) {
		input->kind = INPUT_COMPRESSED;
		input->has_more = true;
		unpacker_begin(&input->unpacker, 0);
	} else if (input->held_to >= UNPACKER_MAGIC_SIZE || input->ended) {
		input->kind = INPUT_PLAIN;
		input->place.offset = input->offset;
		memcpy(out, input->held, input->held_to);
		return input->held_to;
	}
	return 0;
}

static size_t read_compressed(struct input *input, char *out)
{
	struct unpacker *unpacker = &input->unpacker;

	if (!input->has_more)
		hold_more(input);

	struct unpacked piece =
		unpacker_unpack(unpacker, input->held + input->held_from,
				input->held_to - input->held_from, out, INPUT_PIECE_SIZE);
	size_t unwanted = MIN(input->unwanted, piece.size);

	input->held_from += piece.taken;
	input->has_more = piece.size || piece.damage;
	input->cut = input->ended && unpacker->hint;
	input->damage = piece.damage;
	input->unwanted = piece.damage ? 0 : input->unwanted - unwanted;
	if (piece.size > unwanted)
		input->place = (struct text_place){ unpacker->segment, unpacker->given };
	memmove(out, out + unwanted, piece.size - unwanted);
	return piece.size - unwanted;
}

size_t input_read(struct input *input, char *out)
{
	if (input->kind != INPUT_PLAIN)
		return (input->kind == INPUT_EITHER ? read_start : read_compressed)(input, out);

	size_t size = read_once(input, out, INPUT_PIECE_SIZE);

	input->place.offset = input->offset;
	return size;
}
