#include <linux/types.h>

#include "bpf/spans/span_counters.h"
#include "collect/rings/tracker.h"
#include "feed/span_spec.h"
#include "unit.h"

static int change(struct counter_reading before, __u64 value, __u64 enabled, __u64 running,
		  __u64 *out)
{
	struct counter_reading after = { before.value + value, before.enabled + enabled,
					 before.running + running };

	return counter_change(&before, &after, out);
}

static __u64 near_an_edge(struct random *random)
{
	static const __u64 edges[] = { 0, 1ULL << 31, 1ULL << 32, 1ULL << 63 };

	return edges[random_below(random, 4)] + (__u64)(random_below(random, 2001) - 1000);
}

TEST(a_counters_change_is_exact_across_every_edge)
{
	struct random random = random_seeded(21);

	for (int round = 0; round < 200000; round++) {
		struct counter_reading before = { near_an_edge(&random), near_an_edge(&random),
						  near_an_edge(&random) };
		__u64 step = near_an_edge(&random), out = 7;
		int outcome = change(before, step, 1500, 1500, &out);

		/* 18446744071909310443 was such a step back, taken for a value. */
		assert_int_equal(outcome, step >> 63 ? CHANGE_UNMEASURED : CHANGE_EXACT);
		assert_int_equal(out, step >> 63 ? 7 : step);
		assert_int_equal(change(before, step, 1500, 0, &out), CHANGE_UNMEASURED);
	}
}

TEST(a_multiplexed_counter_is_scaled_or_unmeasured_and_never_wraps)
{
	struct random random = random_seeded(22);
	int scaled = 0;

	for (int round = 0; round < 200000; round++) {
		__u64 value = near_an_edge(&random) >> 1 >> random_below(&random, 40), out;
		__u64 enabled = (near_an_edge(&random) >> 2 >> random_below(&random, 40)) + 2000;
		__u64 running = enabled / (2 + (__u64)random_below(&random, 100));
		__u64 start = near_an_edge(&random);
		unsigned __int128 truth = (unsigned __int128)value * enabled / running;

		if (change((struct counter_reading){ start, start, start }, value, enabled, running,
			   &out) == CHANGE_UNMEASURED) {
			assert_true(truth >> 62);
			continue;
		}
		/* The times keep 31 bits, and the smaller is at least a 101st of the larger. */
		assert_true((out > truth ? out - truth : truth - out) <= (truth >> 23) + 1);
		scaled++;
	}
	assert_true(scaled > 100000);
}

TEST(span_specs_as_people_type_them)
{
	static const char *const bad[] = {
		"",	    ",",	   "a,b,c",    "../a,b",	 "a b",
		"syscall:", "syscall:a,b", "a,b,key=", "a,b,key=x,key=y"
	};
	const char *known[] = { "nfs:nfs_fsync_enter", "nfs:nfs_fsync_exit", "sched:sched_switch" };
	name_list names = { known, COUNT_OF(known) };
	struct error error = { "", false };
	struct span_spec spec;

	assert_true(span_spec_parse(
		&spec, " block:block_rq_issue , block_rq_complete, KEY = sector\r\n", &error));
	assert_string_equal(spec.exit, "block_rq_complete");
	assert_string_equal(spec.key, "sector");
	assert_true(span_spec_parse(&spec, "Func : __schedule", &error) &&
		    spec.kind == SPAN_FUNCTION);
	assert_string_equal(spec.entry, "__schedule");
	for (size_t i = 0; i < COUNT_OF(bad); i++)
		assert_false(span_spec_parse(&spec, bad[i], &error));
	assert_ptr_equal(span_spec_partner(&names, span_spec_find(&names, "NFS_fsync_enter")),
			 known[1]);
	assert_null(span_spec_partner(&names, known[2]));
	span_spec_suggest(&names, "nfs_fsnyc_exit", &error);
	assert_contains(error.text, "nearest are nfs:nfs_fsync_exit, nfs:nfs_fsync_enter");
}

TEST(functions_that_share_a_name_are_suggested_once)
{
	const char *known[] = { "show", "show", "slow", "show" };
	struct error error = { "", false };

	span_spec_suggest(&(name_list){ known, COUNT_OF(known) }, "shows", &error);
	assert_string_equal(error.text, "; the nearest are show, slow");
}

static struct ring read_once(struct ring_tracker *tracker, const uint64_t *dropped,
			     struct arena *arena)
{
	struct frame frame = { 0 };

	if (dropped)
		tracker_note(tracker, &(struct ring_reading){
					      RING_FTRACE, NONE, "x", "x", .size = 4096,
					      .counters = { *dropped, 0, *dropped, 0, UNKNOWN } });
	tracker_settle(tracker, 1);
	tracker_report(tracker, &frame, arena);
	assert_int_equal(frame.rings.n, 1);
	return frame.rings.v ? frame.rings.v[0] : (struct ring){ 0 };
}

TEST(a_ring_has_no_rate_for_old_loss_or_a_reset_and_keeps_its_total_when_it_ends)
{
	struct ring_tracker *tracker = tracker_new();
	struct arena arena = { 0 };
	struct ring ring = read_once(tracker, &(uint64_t){ 900 }, &arena);

	assert_true(ring.dropped == 0 && ring.dropped_total == 900 && ring.bytes == UNKNOWN &&
		    !ring.advice);
	ring = read_once(tracker, &(uint64_t){ 1000 }, &arena);
	assert_true(ring.dropped == 100 && ring.advice);
	ring = read_once(tracker, &(uint64_t){ 30 }, &arena);
	assert_true(ring.dropped == 30 && ring.dropped_total == 30);
	ring = read_once(tracker, NULL, &arena);
	assert_true(ring.ended && ring.dropped == 0 && ring.dropped_total == 30);
	tracker_free(tracker);
	arena_free(&arena);
}
