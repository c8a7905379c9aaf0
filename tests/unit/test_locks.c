#include <linux/types.h>

#include "bpf/waits/locks.h"
#include "collect/waits/deadlocks.h"
#include "generate.h"
#include "model/section.h"
#include "unit.h"

#define PLAIN (WAITS_PLAINLY | FUTEX_IS_PRIVATE)
#define BITSET (WAITS_WITH_BITSET | FUTEX_IS_PRIVATE)
#define REALTIME (BITSET | 256) /* as glibc waits where no clock is named */
#define AT 0x10000

/* `words` begin `before` words ahead of the futex. */
static struct found_lock classify(__u32 operation, __u32 value, int before, const __u32 words[8])
{
	struct futex_wait wait = { AT, 0x7f0000, operation, value, .has_words = true };
	struct found_lock found = { 0 };

	memcpy(wait.words + WORDS_BEFORE - before, words, 8 * sizeof(*words));
	futex_find_lock(&wait, &found);
	return found;
}

TEST(a_futex_is_a_lock_only_if_it_looks_like_one)
{
	static const struct {
		__u32 operation, value;
		int before;
		__u32 words[8];
		__u32 kind, owner;
	} cases[] = {
		{ PLAIN, 2, 0, { 2, 0, 41, 1 }, LOCK_IS_FUTEX, 41 },
		{ REALTIME, 2, 0, { 2, 0, 41, 1 }, LOCK_IS_FUTEX, 41 }, /* with a timeout */
		{ LOCKS_PI, 0, 0, { TOP_BIT | 41 }, LOCK_IS_FUTEX, 41 },
		{ WAITS_PLAINLY,
		  TOP_BIT | 41,
		  0,
		  { TOP_BIT | 41, 1, 41, 1, 144 },
		  LOCK_IS_FUTEX,
		  41 },
		{ REALTIME, 3, 2, { 11, 0, 3, 1, 0, 0, 41 }, LOCK_IS_FUTEX, 41 }, /* a reader */
		{ REALTIME, 3, 3, { 3, 1, 1, 3, 0, 0, 41 }, LOCK_IS_FUTEX, 41 },  /* a writer */
		{ BITSET, 2, 0, { 2, 0, 0xdeadbeef }, LOCK_IS_FUTEX },		  /* Rust's */
		{ BITSET, 0x7fffffff, 0, { 0x7fffffff }, LOCK_IS_FUTEX },
		{ REALTIME, 0, 2, { 4, 8 } },	    /* a condition variable */
		{ REALTIME, 0, 1, { ~0U } },	    /* a semaphore, after a -1 */
		{ BITSET, ~0U, 0, { ~0U } },	    /* a parked thread of Rust's */
		{ REALTIME, 4242, 0, { 4242 } },    /* a join */
		{ PLAIN, 0, 0, { 0 } },		    /* an idle thread of Go's */
		{ PLAIN, TOP_BIT, 0, { TOP_BIT } }, /* a semaphore of musl's */
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct found_lock found = classify(cases[i].operation, cases[i].value,
						   cases[i].before, cases[i].words);

		if (found.kind != cases[i].kind || found.owner != cases[i].owner ||
		    (found.kind && found.address != AT - 4ULL * (__u64)cases[i].before))
			fail_msg("case %zu is of kind %u, with the owner %u", i, found.kind,
				 found.owner);
	}
	assert_true(futex_is_released(0) && futex_is_released(1) && !futex_is_released(3));
}

TEST(the_shares_of_a_wait_add_up_to_it_whatever_the_holds)
{
	struct random random = random_seeded(34);

	for (int round = 0; round < 20000; round++) {
		struct lock lock = { .held_ns = (__u64)random_below(&random, 1000),
				     .released_ns = (__u64)random_below(&random, 1000),
				     .owner.name[0] = (__u64)random_below(&random, 2) };
		__u64 from = (__u64)random_below(&random, 500),
		      length = (__u64)random_below(&random, 500);
		struct lock_shares shares = { .from_ns = from,
					      .until_ns = from + length,
					      .left_ns = length };

		for (int place = 0; place < HOLDS; place++) {
			lock.holds[place] =
				(struct hold){ .free_ns = (__u64)random_below(&random, 1000),
					       .from_ns = (__u64)random_below(&random, 1000),
					       .until_ns = (__u64)random_below(&random, 1000) };
			share_with_hold(&shares, &lock, (__u64)place, round % 2);
		}
		share_the_rest(&shares, &lock);
		for (int place = 0; place < SHARES; place++)
			length -= shares.ns[place];
		assert_int_equal(length, 0);
	}
}

TEST(a_wait_through_a_long_hold_and_a_hand_over_is_mostly_the_long_holders)
{
	struct lock lock = { .released_ns = 1010,
			     .holds = { { .free_ns = 100, .from_ns = 100, .until_ns = 1000 },
					{ .free_ns = 1000, .from_ns = 1007, .until_ns = 1010 } } };
	struct lock_shares shares = { .from_ns = 200, .until_ns = 1012, .left_ns = 812 };

	share_with_hold(&shares, &lock, 0, true);
	share_with_hold(&shares, &lock, 1, true);
	share_the_rest(&shares, &lock);
	assert_true(shares.ns[0] == 800 && shares.ns[1] == 5 && shares.ns[SHARE_HANDED_OVER] == 7);
}

/* A thread is in a cycle if following the holders from it leads back to it. */
TEST(deadlocks_are_the_cycles_and_not_what_leads_into_them)
{
	struct random random = random_seeded(7);

	for (int round = 0; round < 2000; round++) {
		struct map edges = MAP_OF(int, struct lock_edge);
		int holders[10] = { 0 };
		bool has_any = false;

		for (int tid = 1; tid < 10; tid++)
			((struct lock_edge *)map_get(&edges, &tid))->holder = holders[tid] =
				random_below(&random, 10);

		bool marked = deadlocks_mark(&edges);

		for (int tid = 1; tid < 10; tid++) {
			int at = holders[tid];

			for (int step = 0; step < 10 && at != tid; step++)
				at = holders[at];
			has_any |= at == tid;
			assert_int_equal(((struct lock_edge *)map_find(&edges, &tid))->is_in_cycle,
					 at == tid);
		}
		assert_int_equal(marked, has_any);
		map_clear(&edges);
	}
}

TEST(earlier_frames_time_goes_to_the_holder_that_a_release_has_shown)
{
	struct wait plain = { { 1, 2, "worker" }, STATE_BLOCKED,   BLOCK_SLEEP, "futex",
			      .by = NO_CULPRIT,	  .ongoing = true, .ns = 700 };
	struct wait unnamed = plain, ended = plain;
	struct frame_sum sum = { 0 };

	unnamed.lock = (struct wait_lock){ LOCK_FUTEX, "0x10", 0x10 };
	unnamed.ns = 1000;
	ended.lock = (struct wait_lock){ LOCK_FUTEX, "TABLE", 0x10, .has_holder = true,
					 .holder = { 1, 3, "compactor" } };
	ended.ongoing = false;
	ended.count = 1;
	ended.earlier_ns = 1700;
	for (int i = 0; i < 3; i++)
		frame_merge(&sum, &(struct frame){ .waits = { true, .rows = { i == 2 ? &ended
									      : i    ? &unnamed
										     : &plain,
									      1 } } });

	struct waits waits = waits_copy(&sum.frame.waits, &sum.arena);

	assert_true(waits.rows.n == 1 && waits.rows.v->ns == 2400 && waits.rows.v->lock.has_holder);
	assert_string_equal(waits.rows.v->lock.name, "TABLE");
	frame_sum_clear(&sum);
}

TEST(a_name_that_comes_late_goes_to_all_rows_of_its_lock_in_a_sum)
{
	static const struct {
		int pid, tid;
		uint64_t address;
		const char *then, *in_sum;
	} rows[] = { { 1, 2, 0x10, "0x10", "TABLE" },
		     { 1, 3, 0x10, "0x10 of a_function", "TABLE" },
		     { 1, 4, 0x10, "TABLE", "TABLE" },
		     { 1, 5, 0x20, "0x20", "0x20 of serve" },
		     { 1, 6, 0x20, "0x20 of serve", "0x20 of serve" },
		     { 7, 7, 0x10, "0x10", "0x10" } };
	struct frame_sum sum = { 0 };
	struct wait wait;
	struct frame frame = { .waits = { true, .rows = { &wait, 1 } } };

	for (size_t i = 0; i < COUNT_OF(rows); i++) {
		wait = (struct wait){ { rows[i].pid, rows[i].tid, "worker" },
				      STATE_BLOCKED,
				      .by = NO_CULPRIT,
				      .ns = 1000 - i };
		wait.lock = (struct wait_lock){ LOCK_FUTEX, rows[i].then, rows[i].address };
		frame_merge(&sum, &frame);
	}

	wait_list summed = frame_sum_result(&sum, &frame, &sum.arena).waits.rows;

	assert_int_equal(summed.n, COUNT_OF(rows));
	for (size_t i = 0; i < COUNT_OF(rows); i++)
		assert_string_equal(summed.v[i].lock.name, rows[i].in_sum);
	frame_sum_clear(&sum);
}

TEST(a_file_locks_time_goes_from_the_process_to_the_thread_that_releases_it)
{
	struct wait ongoing = { { 1, 2, "worker" }, STATE_BLOCKED,   BLOCK_SLEEP, "fcntl",
				.by = NO_CULPRIT,   .ongoing = true, .ns = 700 };
	struct frame_sum sum = { 0 };

	ongoing.lock = (struct wait_lock){ LOCK_FILE, "/db", .has_holder = true,
					   .holder = { 5, 5, "server" } };

	struct wait ended = ongoing;

	ended.ongoing = false;
	ended.lock.holder = (struct thread){ 5, 6, "compactor" };
	ended.ns = 100;
	ended.earlier_ns = 700;
	frame_merge(&sum, &(struct frame){ .waits = { true, .rows = { &ongoing, 1 } } });
	frame_merge(&sum, &(struct frame){ .waits = { true, .rows = { &ended, 1 } } });

	struct waits waits = waits_copy(&sum.frame.waits, &sum.arena);

	assert_true(waits.rows.n == 1 && waits.rows.v->ns == 800);
	assert_string_equal(waits.rows.v->lock.holder.comm, "compactor");
	frame_sum_clear(&sum);
}
