#include "unit.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "generate.h"
#include "io/json/json.h"
#include "io/replay/moves.h"
#include "io/replay/replay.h"
#include "io/zstd/packer.h"

#define FRAMES 1500

/* What a screen would be showing. */
struct audience {
	struct sink sink;
	struct status status;
	uint64_t seq;
	int cpus;
};

static void watch(struct sink *sink, struct message *message)
{
	struct audience *audience = (struct audience *)sink;

	if (message->type == MSG_STATUS)
		audience->status = message->status;
	if (message->type == MSG_FRAME)
		audience->seq = message->frame.seq;
	if (message->type == MSG_HEADER)
		audience->cpus = (int)message->header.cpus.n;
	message_drop(message);
}

static size_t always_room(struct sink *sink)
{
	return 1;
}

static void put(int fd, struct packer *packer, struct message *message, bool ends)
{
	size_t size;
	char *text = json_text(message, NULL, &size);
	const char *bytes = packer ? packer_pack(packer, text, &size, ends) : text;

	assert_true(file_write_all(fd, bytes, size));
	free(text);
	message_drop(message);
}

/* Frames of 16 kB that do not shrink much. From a third of the way, they are of another machine. */
static int write_recording(bool compressed)
{
	int fd = memfd_create("recording", 0);
	struct packer *packer = compressed ? packer_new() : NULL;
	struct random random = random_seeded(1);
	char filling[16000] = "";

	for (size_t i = 0; i < sizeof(filling) - 1; i++)
		filling[i] = (char)('a' + random_below(&random, 26));
	for (int seq = 0; seq < FRAMES; seq++) {
		struct message *message = generate_frame(1, (uint64_t)seq);

		if (seq == 0 || seq == FRAMES / 3)
			put(fd, packer, generate_header(seq ? 3 : 2), false);
		message->frame.notice = filling;
		put(fd, packer, message, seq % 5 == 4);
	}
	packer_free(packer);
	return fd;
}

/* Without `can_seek` a step does no indexing, so the index stays where the test has left it. */
static void move(struct replay *replay, enum op op, int64_t amount)
{
	replay->feed.request(&replay->feed, &(struct request){ .op = op, .amount = amount });
	replay->can_seek = false;
	while (moves_are_under_way(replay))
		replay->feed.step(&replay->feed);
	replay->can_seek = true;
	replay_send_status(replay);
}

TEST(a_jump_does_not_wait_for_the_index_which_then_puts_its_numbers_right)
{
	for (int compressed = 0; compressed < 2; compressed++) {
		struct audience audience = { { watch, always_room } };
		struct setup setup = { .settings.reasons = ALL_REASONS, .filter.uid = NONE };
		int fd = write_recording(compressed);
		struct arena arena = { 0 };
		struct error error;
		struct feed *feed =
			replay_open(arena_printf(&arena, "/proc/self/fd/%d", fd), &setup,
				    &(condition_list){ 0 }, true, &audience.sink, &error);
		struct replay *replay = (struct replay *)feed;

		move(replay, OP_STEP, 1);
		while (!replay->index.count)
			index_extend(&replay->index, 0);

		int64_t start = replay->current->frame.time;
		uint64_t indexed = replay->index.skimmer.next.frames;

		move(replay, OP_SEEK, INT64_MAX);
		assert_int_equal(audience.seq, FRAMES - 1);
		move(replay, OP_SEEK, start + 1000 * INT64_C(1000000000));
		assert_int_equal(audience.seq, 1000);
		assert_int_equal(audience.status.frame, UNKNOWN);
		assert_in_range(replay->search.passed, 1,
				FRAMES / 3); /* it has not read its way there */

		/* Back, to before where the jump had begun to read. */
		for (uint64_t seq = 1000, end = seq - replay->search.passed - 2; seq > end;
		     seq = audience.seq) {
			uint64_t frames = seq > end + 4 ? seq - end - 4 : 1;

			move(replay, OP_STEP, -(int64_t)frames);
			assert_int_equal(audience.seq, seq - frames);
		}
		assert_int_equal(replay->index.skimmer.next.frames, indexed);

		uint64_t seq = audience.seq;

		while (!replay->index.skimmer.ended || moves_are_under_way(replay))
			feed->step(feed);
		assert_true(audience.seq == seq && audience.status.frame == seq + 1);
		assert_true(audience.status.frames == FRAMES && audience.cpus == 3);
		feed->close(feed);
		arena_free(&arena);
		close(fd);
	}
}

TEST(keys_wait_for_a_search_and_a_stop_ends_it_and_them)
{
	struct audience audience = { { watch, always_room } };
	struct setup setup = { .settings.reasons = ALL_REASONS, .filter.uid = NONE };
	int fd = write_recording(false);
	struct arena arena = { 0 };
	struct error error;
	struct feed *feed = replay_open(arena_printf(&arena, "/proc/self/fd/%d", fd), &setup,
					&(condition_list){ 0 }, true, &audience.sink, &error);
	struct replay *replay = (struct replay *)feed;

	move(replay, OP_STEP, 1);
	feed->request(feed, &(struct request){ .op = OP_TRIGGER, .text = "busy>99" });
	feed->request(feed, &(struct request){ .op = OP_STEP, .amount = 1 });
	assert_true(replay->searching && replay->deferred.n == 1);
	feed->request(feed, &(struct request){ .op = OP_STOP });
	assert_false(moves_are_under_way(replay) || replay->deferred.n);
	move(replay, OP_STEP, 1);
	assert_true(audience.seq == 1 && audience.status.frame == 2);
	feed->close(feed);
	arena_free(&arena);
	close(fd);
}
