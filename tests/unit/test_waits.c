/* Sums of waits on seeded frames, and the sentence that names their cause. */
#include "generate.h"
#include "io/json/json.h"
#include "report/findings/waits.h"
#include "unit.h"

#define MS UINT64_C(1000000)
#define TASK(id, name) ((struct culprit){ CULPRIT_TASK, id, id, name })
#define TIMER ((struct culprit){ CULPRIT_INTERRUPT, NONE, NONE, "timer" })

static struct wait blocked(struct thread thread, const char *on, struct culprit by, uint64_t ms)
{
	return (struct wait){ thread,	STATE_BLOCKED, BLOCK_SLEEP,   on,
			      .by = by, .count = 1,    .ns = ms * MS, .max_ns = ms * MS };
}

static struct wait ongoing(struct thread thread, const char *on, uint64_t ms)
{
	struct wait wait = blocked(thread, on, NO_CULPRIT, ms);

	wait.ongoing = true;
	wait.count = 0;
	return wait;
}

static uint64_t rows_total(const struct waits *waits)
{
	uint64_t ns = waits->rest_ns;

	list_each(wait, &waits->rows)
		ns += wait->ns;
	return ns;
}

static uint64_t walls_waited(const struct waits *waits)
{
	uint64_t ns = 0;

	list_each(wall, &waits->walls)
		ns += wall_total(wall) - wall->ns[STATE_RUNNING];
	return ns;
}

/* The sum of the rows that are like that one, whatever their order. */
static struct wait found_in(const struct waits *waits, const struct wait *like)
{
	struct wait sum = { 0 };

	list_each(wait, &waits->rows) {
		if (wait->thread.tid != like->thread.tid ||
		    wait_group_identity(wait) != wait_group_identity(like))
			continue;
		sum.ns += wait->ns;
		sum.count += wait->count;
		sum.earlier_ns += wait->earlier_ns;
	}
	return sum;
}

/* Three threads, whose sleeps last up to three frames. `truth` gets each sleep as a whole. */
static void draw_sleeps(struct random *random, struct frame_sum *frames, int count,
			struct frame_sum *truth)
{
	for (int tid = 1; tid <= 3; tid++) {
		struct thread thread = { 1, tid, "sleeper" };

		for (int from = 0, until; from < 1000 * count; from = until) {
			const char *on = random_below(random, 2) ? "read" : "futex";
			struct culprit by = random_below(random, 2) ? TIMER : TASK(9, "waker");

			until = from + 1 + random_below(random, 3000);
			for (int i = from / 1000; i < count && 1000 * i < until; i++) {
				int start = MAX(from, 1000 * i), end = MIN(until, 1000 * (i + 1));
				struct wait part = end == until
							   ? blocked(thread, on, by, end - start)
							   : ongoing(thread, on, end - start);

				part.earlier_ns = end == until ? (start - from) * MS : 0;
				generate_wait(&frames[i], part);
			}
			generate_wait(truth, until <= 1000 * count
						     ? blocked(thread, on, by, until - from)
						     : ongoing(thread, on, 1000 * count - from));
		}
	}
}

TEST(a_long_wait_ends_up_whole_with_its_culprit_however_the_frames_are_summed)
{
	enum { FRAMES = 9 };

	for (int seed = 0; seed < 200; seed++) {
		struct random random = random_seeded(seed);
		struct frame_sum frames[FRAMES] = { 0 }, truth = { 0 }, sum = { 0 };

		draw_sleeps(&random, frames, FRAMES, &truth);
		for (int first = 0, taken; first < FRAMES; first += taken) {
			struct frame_sum inner = { 0 };

			taken = 1 + random_below(&random, FRAMES - first);
			for (int i = first; i < first + taken; i++) {
				frame_merge(&inner, &frames[i].frame);
				frame_sum_clear(&frames[i]);
			}
			frame_merge(&sum, &inner.frame);
			frame_sum_clear(&inner);
		}
		assert_int_equal(rows_total(&sum.frame.waits), MS * 3 * 1000 * FRAMES);
		list_each(wanted, &truth.frame.waits.rows) {
			struct wait got = found_in(&sum.frame.waits, wanted);

			assert_int_equal(got.ns, wanted->ns);
			assert_int_equal(got.count, wanted->count);
			assert_int_equal(got.earlier_ns, 0);
		}
		frame_sum_clear(&truth);
		frame_sum_clear(&sum);
	}
}

TEST(waits_that_are_made_to_fit_lose_no_time)
{
	for (int seed = 0; seed < 60; seed++) {
		struct random random = random_seeded(seed);
		int names = seed % 3 ? 3 : 400, processes = seed % 2 ? 5 : 400;
		struct frame_sum sum = { 0 };
		struct wait heaviest =
			blocked((struct thread){ 1, 1, "heavy" }, "read", TIMER, 999);

		generate_wait(&sum, heaviest);
		for (int tid = 2; tid < 400; tid++) {
			struct thread thread = { 2 + random_below(&random, processes), tid };

			snprintf(thread.comm, COMM_SIZE, "name%d", random_below(&random, names));
			generate_wait(&sum, blocked(thread, "read", TASK(tid + 1, "waker"),
						    1 + random_below(&random, 99)));
		}

		uint64_t before = rows_total(&sum.frame.waits);

		waits_fit(&sum, 64);
		assert_in_range(sum.frame.waits.rows.n, 32, 64);
		assert_in_range(sum.frame.waits.walls.n, 32, 64);
		assert_int_equal(rows_total(&sum.frame.waits), before);
		assert_int_equal(walls_waited(&sum.frame.waits), before);
		assert_int_equal(!sum.frame.waits.rest_ns, names == 3);
		assert_int_equal(found_in(&sum.frame.waits, &heaviest).ns, heaviest.ns);
		frame_sum_clear(&sum);
	}
}

/* By way of JSON, as a replay has it. It also empties the sum. */
static void assert_cause(struct frame_sum *sum, bool narrowed, const char *wanted)
{
	struct message *message = generate_frame(1, 0);
	struct error error;
	size_t size;

	message->frame.waits = waits_copy(&sum->frame.waits, &message->arena);
	message->frame.waits.narrowed = narrowed;

	char *line = json_text(message, NULL, &size);
	struct message *read = json_read(line, size - 1, &error);

	assert_non_null(read);

	struct wait_picture picture =
		wait_picture_of(&read->frame, (struct wait_scope){ NO_SUBJECT }, &read->arena);

	assert_string_equal(wait_cause_in_words(&picture, &read->arena), wanted);
	free(line);
	message_drop(read);
	message_drop(message);
	frame_sum_clear(sum);
}

static void ran(struct frame_sum *sum, struct thread thread, uint64_t ms)
{
	sum->frame.waits.known = true;
	waits_count_wall(sum, &(struct wall){ thread, { ms * MS } });
}

TEST(the_cause_is_the_heaviest_call_with_its_culprit)
{
	struct thread backup = { 7, 7, "backup" };
	struct wait sync =
		blocked(backup, "fdatasync",
			(struct culprit){ CULPRIT_INTERRUPT, NONE, NONE, "nvme0q1" }, 620);
	struct frame_sum sum = { 0 };

	sync.kind = BLOCK_DISK;
	ran(&sum, backup, 200);
	generate_wait(&sum, sync);
	generate_wait(&sum, blocked(backup, "futex", TASK(8, "indexer"), 180));
	assert_cause(&sum, true,
		     "Blocked 62% of the time in fdatasync, waiting for the disk (irq nvme0q1)");

	ran(&sum, backup, 900);
	generate_wait(&sum, blocked(backup, "page_fault", TASK(8, "pager"), 100));
	assert_cause(&sum, true,
		     "Running 90% of the time; blocked 10% in page faults, waiting for pager (8)");

	ran(&sum, backup, 1000);
	assert_cause(&sum, true, "Running 100% of the time, and hardly kept waiting");
}

TEST(the_cause_in_a_pipeline_is_its_slow_stage_and_not_its_shell)
{
	struct thread slow = { 3, 3, "slow" };
	struct frame_sum sum = { 0 };

	generate_wait(&sum, blocked((struct thread){ 1, 1, "sh" }, "wait4", TASK(2, "cat"), 1000));
	generate_wait(&sum, blocked((struct thread){ 2, 2, "cat" }, "write", TASK(3, "slow"), 990));
	generate_wait(&sum, blocked((struct thread){ 4, 4, "wc" }, "read", TASK(3, "slow"), 980));
	generate_wait(&sum, blocked(slow, "nanosleep", TIMER, 900));
	ran(&sum, slow, 100);
	assert_cause(&sum, true,
		     "Blocked 66% of the time in write and read, waiting for slow (3), which was "
		     "blocked 90% of its time in nanosleep");

	generate_wait(&sum, blocked((struct thread){ 4, 4, "wc" }, "read", TASK(3, "slow"), 980));
	generate_wait(&sum, blocked(slow, "nanosleep", TIMER, 1020));
	assert_cause(&sum, true,
		     "Blocked 49% of the time in read, waiting for slow (3), which was "
		     "blocked 100% of its time in nanosleep");
}

TEST(a_wait_for_ones_own_child_passes_through_to_what_that_did)
{
	struct thread make = { 1, 1, "make" }, compiler = { 3, 3, "cc1" };
	struct wait joining = blocked(make, "pselect6", TASK(2, "gcc"), 1000);
	struct frame_sum sum = { 0 };

	joining.joins = true;
	generate_wait(&sum, joining);
	generate_wait(&sum, blocked((struct thread){ 2, 2, "gcc" }, "wait4", TASK(3, "cc1"), 900));
	generate_wait(&sum, blocked((struct thread){ 4, 4, "sleep" }, "nanosleep", TIMER, 100));
	ran(&sum, compiler, 900);
	assert_cause(&sum, true,
		     "Running 90% of the time, mostly in cc1; blocked 10% in nanosleep, woken by a "
		     "timer");

	/* The other process here is not the one that it waits for. */
	generate_wait(&sum, blocked(make, "wait4", TASK(2, "gcc"), 1000));
	ran(&sum, compiler, 100);
	assert_cause(&sum, true, "Blocked 91% of the time in wait4, waiting for gcc (2)");

	/* Nothing says what a child has done that is not followed. */
	generate_wait(&sum, joining);
	ran(&sum, (struct thread){ 1, 5, "helper" }, 50);
	ran(&sum, make, 50);
	assert_cause(&sum, true, "Blocked 91% of the time in pselect6, waiting for gcc (2)");
}

TEST(spare_threads_do_not_hide_what_holds_up_the_busy_one)
{
	struct thread busy = { 1, 1, "server" };
	struct frame_sum sum = { 0 };

	for (int tid = 2; tid <= 5; tid++)
		generate_wait(&sum, ongoing((struct thread){ 1, tid, "spare" }, "futex", 1000));
	ran(&sum, busy, 250);
	generate_wait(&sum, (struct wait){ busy, STATE_THROTTLED, NONE, NULL, "/batch", NO_CULPRIT,
					   .count = 10, .ns = 750 * MS });
	assert_cause(
		&sum, true,
		"Throttled 75% of the time by the quota of /batch; 4 idle threads are left out");
}

TEST(tasks_that_only_wait_are_never_said_to_be_hardly_kept_waiting)
{
	struct thread main_thread = { 1, 1, "stuck" }, beat = { 1, 2, "heartbeat" };
	struct frame_sum sum = { 0 };

	generate_wait(&sum, ongoing((struct thread){ 1, 1, "sh" }, "wait4", 1000));
	generate_wait(&sum, ongoing((struct thread){ 2, 2, "sh" }, "wait4", 1000));
	assert_cause(&sum, true, "Blocked 100% of the time in wait4, and not woken in 1.00s");

	generate_wait(&sum, ongoing(main_thread, "futex", 1000));
	generate_wait(&sum, blocked(beat, "nanosleep", TIMER, 999));
	ran(&sum, beat, 1);
	assert_cause(&sum, true, "Blocked 50% of the time in futex, and not woken in 1.00s");

	ran(&sum, main_thread, 10);
	waits_count_wall(&sum, &(struct wall){ main_thread, { [STATE_RUNNABLE] = 990 * MS } });
	sum.frame.waits.rest_ns = 990 * MS;
	assert_cause(&sum, true,
		     "Running 1% of the time; the main wait may be among those that have no row");
}

TEST(the_cause_on_the_machine_is_never_an_idle_sleeper)
{
	struct wait behind = {
		{ 5, 5, "cc1" }, STATE_RUNNABLE, NONE, .by = TASK(6, "rival"), .ns = 300 * MS
	};
	struct frame_sum sum = { 0 };

	generate_wait(&sum, ongoing((struct thread){ 1, 1, "init" }, "epoll_wait", 1000));
	assert_cause(&sum, false, "No task waited for a CPU, a quota, a lock or the disk");
	generate_wait(&sum, ongoing((struct thread){ 1, 1, "init" }, "epoll_wait", 1000));
	generate_wait(&sum, behind);
	assert_cause(
		&sum, false,
		"The most waiting: cc1 (5) was runnable for 300ms, while rival (6) had its CPU");
}
