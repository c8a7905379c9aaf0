#include "unit.h"

#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "io/lines.h"
#include "io/zstd/packer.h"

#define LINES 60

/* A compressed file of numbered lines of very different lengths, in segments that end at random. */
struct packed {
	char *bytes, *lines[LINES];
	size_t size, ends[LINES]; /* the size of the file once that line was in it */
};

static struct packed pack(struct random *random, bool segments_cut_lines)
{
	struct packed packed = { 0 };
	struct packer *packer = packer_new();
	FILE *out = xmemstream(&packed.bytes, &packed.size);

	for (int i = 0; i < LINES; i++) {
		size_t length = 8 + (size_t)pow(300000, random_unit(random));
		char *line = packed.lines[i] = xcalloc(length + 1, 1);
		size_t first = segments_cut_lines ? length / 2 : 0, size = first;

		for (size_t at = (size_t)sprintf(line, "%d ", i); at < length; at++)
			line[at] = (char)('a' + random_below(random, 4));
		line[length - 1] = '\n';

		const char *bytes =
			packer_pack(packer, line, &size, first && !random_below(random, 4));

		fwrite(size ? bytes : "", 1, size, out);
		size = length - first;
		bytes = packer_pack(packer, line + first, &size,
				    i == LINES - 1 || !random_below(random, 8));
		fwrite(bytes, 1, size, out);
		packed.ends[i] = (size_t)ftell(out);
		line[length - 1] = 0;
	}
	fclose(out);
	packer_free(packer);
	return packed;
}

static void packed_free(struct packed *packed)
{
	for (int i = 0; i < LINES; i++)
		free(packed->lines[i]);
	free(packed->bytes);
}

static struct lines open_bytes(const char *bytes, size_t size)
{
	int fd = memfd_create("packed", 0);

	assert_true(file_write_all(fd, bytes, size) && !lseek(fd, 0, SEEK_SET));
	return lines_open_recording(fd);
}

static void close_lines(struct lines *lines)
{
	close(lines->input.fd);
	lines_free(lines);
}

static enum lines_result next(struct lines *lines, struct text_line *line)
{
	enum lines_result result;

	while ((result = lines_next(lines, line)) == LINES_LATER)
		continue;
	return result;
}

static bool is_line(const struct text_line *line, const char *text)
{
	return line->length == strlen(text) && !memcmp(line->text, text, line->length);
}

TEST(each_line_of_a_compressed_file_is_found_again_at_its_place)
{
	for (int seed = 0; seed < 4; seed++) {
		struct random random = random_seeded(seed);
		struct packed packed = pack(&random, seed % 2);
		struct lines lines = open_bytes(packed.bytes, packed.size);
		struct text_place places[LINES], behind[LINES];
		struct text_line line;

		for (int i = 0; i < LINES; i++) {
			assert_int_equal(next(&lines, &line), LINES_READY);
			assert_true(is_line(&line, packed.lines[i]));
			assert_true(!i || place_is_before(places[i - 1], line.place));
			places[i] = line.place;
			behind[i] = lines.place;
		}
		assert_true(next(&lines, &line) == LINES_END && !lines.input.cut);
		for (int i = LINES - 1; i > 0; i--) {
			lines_seek(&lines, i % 2 ? places[i] : behind[i - 1], 0);
			assert_true(next(&lines, &line) == LINES_READY &&
				    is_line(&line, packed.lines[i]));
			assert_memory_equal(&line.place, &places[i], sizeof(line.place));
		}
		close_lines(&lines);
		packed_free(&packed);
	}
}

TEST(a_compressed_file_that_is_cut_anywhere_gives_all_that_was_written_before)
{
	struct random random = random_seeded(5);
	struct packed packed = pack(&random, false);

	for (int round = 0; round < 30; round++) {
		int whole = random_below(&random, LINES - 1) + 1;
		size_t inside =
			round % 2 ? (size_t)random_below(&random, (int)(packed.ends[whole] -
									packed.ends[whole - 1]))
				  : 0;
		struct lines lines = open_bytes(packed.bytes, packed.ends[whole - 1] + inside);
		struct text_line line;

		for (int i = 0; i < whole; i++)
			assert_true(next(&lines, &line) == LINES_READY &&
				    is_line(&line, packed.lines[i]));
		while (next(&lines, &line) != LINES_END)
			assert_memory_equal(line.text, packed.lines[whole], line.length);
		assert_true(lines.input.cut || !inside);
		close_lines(&lines);
	}
	packed_free(&packed);
}

TEST(damage_to_a_compressed_file_is_told_and_later_segments_still_play)
{
	struct random random = random_seeded(6);
	struct packed packed = pack(&random, false);

	for (int round = 0; round < 20; round++) {
		size_t at = 16 + (size_t)random_below(&random, (int)packed.ends[LINES / 4] - 16);
		int damages = 0, right = 0;
		bool has_last = false;
		struct text_line line;

		packed.bytes[at] ^= 0x55;

		struct lines lines = open_bytes(packed.bytes, packed.size);

		for (enum lines_result result; (result = next(&lines, &line)) != LINES_END;) {
			damages += result == LINES_DAMAGED;
			right += right < LINES && is_line(&line, packed.lines[right]);
			has_last = is_line(&line, packed.lines[LINES - 1]);
		}
		assert_true(has_last && (damages || right == LINES));
		close_lines(&lines);
		packed.bytes[at] ^= 0x55;
	}
	packed_free(&packed);
}
