/* The arithmetic of the guard on costly rates, and of the table that takes no lock. */
#include "base/parse.h"
#include "collect/samples/cost.h"
#include "unit.h"

#include "bpf/spans/span_counters.h"
#include "bpf/spans/spans.h"

TEST(an_unknown_cost_counts_as_costly_above_the_cheap_rates)
{
	assert_true(cost_is_too_high(NAN, CHEAP_HZ + 1) && cost_is_too_high(NAN, 70000));
	assert_false(cost_is_too_high(NAN, CHEAP_HZ) || cost_is_too_high(NAN, cost_safe_hz(NAN)));
}

TEST(a_rate_that_is_too_costly_falls_to_one_that_is_lower_and_is_not)
{
	struct random random = random_seeded(3);

	for (int i = 0; i < 10000; i++) {
		double ns = exp(log(1e3) + random_unit(&random) * log(1e4)); /* to 10 ms */
		int hz = HZ_MIN + 1 + random_below(&random, 100000), safe = cost_safe_hz(ns);

		assert_true(cost_is_too_high(ns, hz) == (ns * hz > 0.25e9));
		assert_true(safe >= HZ_MIN && !cost_is_too_high(ns, safe));
		assert_true(!cost_is_too_high(ns, hz) || safe < hz);
	}
}

/* How many of so many ids, `stride` apart, find their set full. */
static int overflows(int count, __u64 first, __u64 stride)
{
	int held[CALL_SETS] = { 0 }, lost = 0;

	for (int i = 0; i < count; i++) {
		__u64 tag = slot_mix(1, first + stride * (__u64)i);

		assert_true(tag && tag != slot_mix(2, first + stride * (__u64)i));
		lost += ++held[slot_set_of(tag, CALL_SETS)] > SLOT_WAYS;
	}
	return lost;
}

/* At random, 16,384 would leave 13 out, give or take 6; 8,192 would leave none. */
TEST(the_table_of_open_calls_spreads_cpus_pids_sectors_and_tasks)
{
	const __u64 kinds[][2] = {
		{ 0, 1 },
		{ 1 << 20, 8 },
		{ 0, 2048 },
		{ 0xffff888004000000, 0x2d00 },
		{ 0xffff888004000000, 0x4000 },
	};

	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		assert_int_equal(overflows(8192, kinds[i][0], kinds[i][1]), 0);
		assert_in_range(overflows(16384, kinds[i][0], kinds[i][1]), 0, 13 + 5 * 6);
	}
}
