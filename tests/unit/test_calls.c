#include "generate.h"
#include "io/json/json.h"
#include "report/spans/calls.h"
#include "unit.h"

#define US 1000ULL
#define MS 1000000ULL

static const char *holder_stack[] = { "compact", "rewrite_segments" };

static struct wait on_lock(uint64_t ns)
{
	return (struct wait){ { 7, 8, "worker" },
			      STATE_BLOCKED,
			      BLOCK_SLEEP,
			      "futex",
			      .by = { CULPRIT_TASK, 7, 9, "worker" },
			      .lock = { LOCK_FUTEX, "table_lock", 0x4040, .has_holder = true,
					.holder = { 7, 10, "compactor" },
					.place = { { holder_stack, 2 }, "rewrite_segments" } },
			      .count = 1,
			      .ns = ns };
}

/* Each runs in `function`, and then waits for the lock. */
static void add_calls(struct call_accounts *accounts, int count, uint64_t running_ns,
		      const char *function, uint64_t blocked_ns, struct arena *arena)
{
	struct slow_call call = { { 7, 8, "worker" }, .duration_ns = running_ns + blocked_ns };
	struct wait wait = on_lock(blocked_ns);

	call.time.ns[STATE_RUNNING] = running_ns;
	call.time.ns[STATE_BLOCKED] = blocked_ns;
	call_time_add_function(&call.time, (struct sampled_function){ function, 5, running_ns },
			       arena);
	if (blocked_ns) {
		call_time_add_wait(&call.time, &wait, arena);
		*list_add(arena, &call.stretches) =
			(struct call_stretch){ running_ns, blocked_ns, STATE_BLOCKED };
	}
	for (struct call_band *band =
		     call_accounts_band(accounts, call_band_start(call.duration_ns), arena);
	     count--; band->count++) {
		call.start_ns++;
		call_time_add(&band->time, &call.time, arena);
		*list_add(arena, &accounts->slowest) = call;
	}
	accounts->known = true;
	call_accounts_trim(accounts);
}

static void assert_difference(const struct call_accounts *accounts, struct call_range range,
			      const char *wanted)
{
	struct arena arena = { 0 };
	struct call_picture picture = call_picture_of(accounts, range, &arena);

	assert_string_equal(call_difference_in_words(&picture, &arena), wanted);
	arena_free(&arena);
}

TEST(the_difference_leaves_out_what_slow_calls_share_with_usual_ones)
{
	struct call_accounts accounts = { 0 };
	struct arena arena = { 0 };

	assert_difference(&accounts, (struct call_range){ 0 }, "No call has ended yet.");
	add_calls(&accounts, 800, 2 * MS, "parse", 0, &arena);
	assert_difference(&accounts, (struct call_range){ 0 },
			  "The 800 calls took 2.00ms on average: 100% running, mostly in parse.");
	add_calls(&accounts, 11, 2 * MS, "parse", 38 * MS, &arena);
	add_calls(&accounts, 3, 10 * MS, "rehash", 0, &arena);
	assert_difference(&accounts, (struct call_range){ 0 },
			  "The 11 slow calls took 38.0ms more than the usual one: 100% blocked on "
			  "table_lock, held by compactor (10) in rewrite_segments.");
	assert_difference(&accounts, (struct call_range){ true, 1 << 23, 1 << 23 },
			  "The 3 calls that you chose took 8.00ms more than the usual one: 100% "
			  "running, mostly in rehash.");
	arena_free(&arena);
}

TEST(a_sum_keeps_all_time_the_slowest_calls_and_one_call_of_every_band)
{
	struct random random = random_seeded(5);

	for (int round = 0; round < 50; round++) {
		struct call_accounts sum = { 0 };
		struct arena arena = { 0 };
		uint64_t total = 0, longest = 0;

		for (int frame = 0; frame < 20; frame++) {
			struct call_accounts part = { 0 };
			uint64_t blocked = US << random_below(&random, 12);
			int count = 1 + random_below(&random, 30);

			add_calls(&part, count, US, "parse", blocked, &arena);
			call_accounts_merge(&sum, &part, &arena);
			total += (uint64_t)count * (US + blocked);
			longest = MAX(longest, US + blocked);
		}
		assert_true(sum.slowest.n == SLOW_CALLS_MAX &&
			    sum.slowest.v->duration_ns == longest);
		list_each(band, &sum.bands) {
			struct call_range range = { true, band->from_ns, band->from_ns };

			total -= call_time_total(&band->time);
			assert_int_equal(band->time.waits.v->ns, band->time.ns[STATE_BLOCKED]);
			assert_true(call_picture_of(&sum, range, &arena).calls.n > 0);
		}
		assert_int_equal(total, 0);
		arena_free(&arena);
	}
}

TEST(a_timeline_says_where_the_order_is_not_kept)
{
	struct call_stretch last = { 60, 20, STATE_BLOCKED };
	struct slow_call call = { .duration_ns = 100,
				  .time.ns = { [STATE_RUNNING] = 80, [STATE_BLOCKED] = 20 },
				  .stretches = { &last, 1 } };
	char marks[11];

	call_report_timeline(&call, marks, 10);
	assert_string_equal(marks, "######==##");
	call.time.ns[STATE_BLOCKED] = 50;
	call_report_timeline(&call, marks, 10);
	assert_string_equal(marks, "??????==##");
}

TEST(accounts_and_their_locks_come_back_from_json_as_they_were)
{
	struct message *message = generate_frame(1, 0);
	struct span *span = list_add(&message->arena, &message->frame.spans);
	size_t size, again_size;
	struct error error;

	*span = (struct span){ "syscall:futex", .kind = SPAN_SYSCALL, .seconds = 1 };
	add_calls(&span->accounts, 30, MS, "parse", 0, &message->arena);
	add_calls(&span->accounts, 25, MS, "parse", 38 * MS, &message->arena);

	char *text = json_text(message, NULL, &size);
	struct message *read = json_read(text, size - 1, &error);
	char *again = json_text(read, NULL, &again_size);

	assert_string_equal(text, again);
	assert_contains(
		text,
		"\"holder\":{\"pid\":7,\"tid\":10,\"comm\":\"compactor\",\"stack\":[\"compact\"");
	assert_contains(text, "\"example\":{");
	free(text);
	free(again);
	message_drop(read);
	message_drop(message);
}
