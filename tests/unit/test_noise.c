/* Sums of noise on seeded frames, and the words that tell of it. */
#include "generate.h"
#include "report/findings/noise.h"
#include "unit.h"

struct noise_totals {
	uint64_t ns[3][NOISE_KINDS], count[3][NOISE_KINDS], victims_ns;
};

/* Of CPUs 0 to 2. */
static struct noise_totals totals_of(const struct noise *noise)
{
	struct noise_totals totals = { .victims_ns = noise->victims_rest_ns };

	list_each(row, &noise->rows) {
		uint64_t in_octaves = 0;

		for (int octave = 0; octave < NOISE_OCTAVES; octave++)
			in_octaves += row->octaves[octave];
		assert_int_equal(in_octaves, row->count);
		totals.ns[row->cpu][row->cause.kind] += row->ns;
		totals.count[row->cpu][row->cause.kind] += row->count;
	}
	list_each(row, &noise->victims)
		totals.victims_ns += row->ns;
	return totals;
}

static void draw_noise(struct random *random, struct frame_sum *sum, int events, int names)
{
	sum->frame.noise.known = true;
	for (int i = 0; i < events; i++) {
		int tid = 1 + random_below(random, names);
		uint64_t ns = 1 + (uint64_t)random_below(random, 1000000);
		struct noise_row row = {
			random_below(random, 3),
			{ tid, tid, "victim" },
			tid % 2,
			NOISE_CAUSE(
				random_below(random, NOISE_STEAL),
				arena_printf(&sum->arena, "cause%d", random_below(random, names))),
			.count = 1,
			.ns = ns,
			.max_ns = ns,
		};

		row.octaves[noise_octave_of(ns)] = 1;
		noise_count(sum, &row);
		noise_count_disturbance(sum,
					&(struct disturbance){ row.cpu, row.victim, row.followed,
							       random_below(random, 1 << 30), ns });
		row.cpu = NONE;
		noise_count(sum, &row);
	}
}

TEST(each_length_is_in_the_octave_that_holds_it)
{
	for (int bit = 0; bit < 38; bit++) {
		for (uint64_t ns = (UINT64_C(1) << bit) - 1; ns <= UINT64_C(1) << bit; ns++) {
			struct bucket octave = noise_octave(noise_octave_of(ns));

			assert_in_range(ns, octave.low, octave.high);
		}
	}
	assert_int_equal(noise_octave_of(UINT64_MAX), NOISE_OCTAVES - 1);
}

TEST(noise_that_is_made_to_fit_keeps_each_cpus_kinds_and_its_worst_moment)
{
	for (int seed = 0; seed < 12; seed++) {
		struct random random = random_seeded(seed);
		struct frame_sum sum = { 0 };
		uint64_t worst[3] = { 0 }, worst_after[3] = { 0 };

		draw_noise(&random, &sum, 6000, seed % 2 ? 5 : 3000);

		struct noise_totals before = totals_of(&sum.frame.noise);

		list_each(each, &sum.frame.noise.worst)
			worst[each->cpu] = MAX(worst[each->cpu], each->ns);
		assert_true(noise_fit(&sum, 1));

		struct noise_totals after = totals_of(&sum.frame.noise);

		list_each(each, &sum.frame.noise.worst)
			worst_after[each->cpu] = MAX(worst_after[each->cpu], each->ns);
		assert_memory_equal(&before, &after, sizeof(before));
		assert_memory_equal(worst, worst_after, sizeof(worst));
		assert_in_range(sum.frame.noise.rows.n, 3, 3 * (128 + NOISE_KINDS));
		assert_in_range(sum.frame.noise.worst.n, 32, 35);
		assert_int_equal(!sum.frame.noise.victims_rest_ns, seed % 2);
		frame_sum_clear(&sum);
	}
}

TEST(a_lasting_sum_of_noise_stays_bounded_and_loses_no_time)
{
	struct random random = random_seeded(1);
	struct frame_sum sum = { 0 };
	uint64_t victims_ns = 0;

	for (int i = 0; i < 120; i++) {
		struct frame_sum part = { 0 };

		draw_noise(&random, &part, 300, 1000000);
		noise_fit(&part, 1);
		victims_ns += totals_of(&part.frame.noise).victims_ns;
		frame_merge(&sum, &part.frame);
		frame_sum_thin(&sum, &(struct thinning){ .latest = &part.frame });
		frame_sum_clear(&part);
	}
	assert_int_equal(totals_of(&sum.frame.noise).victims_ns, victims_ns);
	assert_in_range(sum.frame.noise.worst.n, 256, 1000);
	assert_in_range(sum.frame.noise.rows.n, 3000, 15000);
	frame_sum_clear(&sum);
}

TEST(a_moment_that_lasts_over_two_frames_is_kept_once_and_whole)
{
	struct frame_sum sum = { 0 };

	for (uint64_t ns = 100; ns <= 300; ns += 200) {
		struct disturbance moment = { 1, { 7, 7, "mixer" }, .start_ns = 5, .ns = ns };

		frame_merge(&sum, &(struct frame){ .noise = { true, .worst = { &moment, 1 } } });
	}
	assert_int_equal(sum.frame.noise.worst.n, 1);
	assert_int_equal(sum.frame.noise.worst.v->ns, 300);
	frame_sum_clear(&sum);
}

TEST(a_chain_that_is_too_wide_says_less_of_its_shortest_steps)
{
	struct noise_step steps[] = { { NOISE_CAUSE(NOISE_TIMER, "tick_nohz_handler"), 9000 },
				      { NOISE_CAUSE(NOISE_SOFTIRQ, "TIMER"), 14000 },
				      { NOISE_CAUSE(NOISE_WORK, "vmstat_update"), 389000 } };
	struct disturbance moment = { .steps = { steps, COUNT_OF(steps) } };

	assert_string_equal(
		noise_chain(&moment, 90).s,
		"timer (tick) 9.00us, then softirq TIMER 14.0us, then kworker vmstat_update 389us");
	assert_string_equal(noise_chain(&moment, 70).s,
			    "timer 9.00us, then softirq 14.0us, then kworker vmstat_update 389us");
	assert_string_equal(noise_chain(&moment, 10).s, "kworker vmstat_update 389us (+2 shorter)");
}
