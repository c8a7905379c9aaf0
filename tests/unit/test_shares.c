#include "stats/shares.h"
#include "stats/witnesses.h"
#include "unit.h"

#define MS UINT64_C(1000000)

static struct task last_task; /* that had all of the CPU in the last estimate() */

static struct cpu estimate(struct observation seen)
{
	struct cpu cpu = { .unsampled = NONE };

	for (int i = 0; i < CLASS_COUNT; i++)
		cpu.samples.n[i] = seen.cycles ? 100 : seen.weight[i] / seen.period_ns;
	last_task = (struct task){ .samples = cpu.samples };
	last_task.samples.n[CLASS_IDLE] = 0;
	shares_of_task(&last_task, seen.weight, shares_estimate(&cpu, &seen));
	return cpu;
}

TEST(wilson_matches_published_intervals)
{
	/* Newcombe, 1998: 81 of 263 gives 0.2553 to 0.3662, and 0 of 20 gives 0 to 0.1611. */
	assert_near(wilson_margin(81.0 / 263, 263), (36.62 - 25.53) / 2, 0.01);
	assert_near(wilson_margin(0, 20), 16.11 / 2, 0.01);
}

TEST(samples_that_an_idle_cpu_does_not_deliver_are_idle)
{
	struct cpu cpu = estimate(
		(struct observation){ .weight = { [CLASS_USER] = 100 * MS, [CLASS_IDLE] = 50 * MS },
				      .wall_ns = 1000 * MS,
				      .period_ns = MS,
				      .idle_ns = 900 * MS });

	assert_near(cpu.pct.pct[CLASS_USER], 10, 1e-6);
	assert_near(cpu.pct.pct[CLASS_IDLE], 90, 1e-6);
}

TEST(what_a_busy_cpu_does_not_deliver_is_unseen)
{
	struct cpu cpu = estimate((struct observation){ .weight[CLASS_USER] = 600 * MS,
							.wall_ns = 1000 * MS,
							.period_ns = MS,
							.missed_ns = 300 * MS });

	assert_near(cpu.pct.unseen, 40, 1e-6);
	assert_near(cpu.pct.pct[CLASS_IDLE], 0, 0);
}

TEST(edges_and_redraws_make_no_idle_time)
{
	struct cpu cpu = estimate((struct observation){ .weight[CLASS_USER] = 100 * MS,
							.wall_ns = 200 * MS,
							.period_ns = 50 * MS,
							.discarded_ns = 45 * MS });

	assert_near(cpu.pct.pct[CLASS_USER], 100, 1e-6);
	assert_true(cpu.margin > 30);
}

TEST(cycles_only_divide_the_busy_time)
{
	struct cpu cpu = estimate((struct observation){ .cycles = true,
							.weight = { 3000, 1000, 0, 0, 9999 },
							.wall_ns = 1000 * MS,
							.idle_ns = 600 * MS });

	assert_near(cpu.pct.pct[CLASS_USER], 30, 1e-6);
	assert_near(cpu.pct.pct[CLASS_KERNEL], 10, 1e-6);
	assert_near(cpu.pct.pct[CLASS_IDLE], 60, 1e-6);
}

/* A CPU under jitter, whose load is in the kernel for `duty` of each `cycle` and otherwise user. */
struct simulation {
	struct random random;
	int hz;
	double cycle, duty; /* a cycle of 0 keeps time with nothing */
	uint64_t now, period, mirror, restart, due, redraw;
};

static double kernel_time_until(const struct simulation *s, double ns)
{
	return floor(ns / s->cycle) * s->cycle * s->duty +
	       fmin(fmod(ns, s->cycle), s->cycle * s->duty);
}

static struct cpu simulate_frame(struct simulation *s, uint64_t length, double *truth)
{
	struct observation seen = { .wall_ns = length };
	uint64_t start = s->now, end = start + length;

	while (s->now < end) {
		uint64_t part[CLASS_COUNT] = { 0 }, until;

		if (s->now == s->redraw) {
			seen.discarded_ns += s->period ? (s->now - s->restart) % s->period : 0;
			s->period = jitter_period(&s->random, s->hz, &s->mirror);
			s->restart = s->now;
			s->due = s->now + s->period;
			s->redraw += jitter_hold_ns(s->hz, 1) +
				     (uint64_t)random_below(&s->random, 100000);
		}
		for (until = MIN(end, s->redraw); s->due <= until; s->due += s->period) {
			double phase = s->cycle > 0 ? fmod((double)s->due, s->cycle) / s->cycle
						    : random_unit(&s->random);

			part[phase < s->duty ? CLASS_KERNEL : CLASS_USER] += s->period;
		}
		batches_add(&seen.batches, part, part[CLASS_USER] + part[CLASS_KERNEL]);
		for (int i = 0; i < CLASS_COUNT; i++)
			seen.weight[i] += part[i];
		s->now = until;
	}
	seen.period_ns = s->period;
	*truth = 100 * (s->cycle > 0 ? (kernel_time_until(s, (double)end) -
					kernel_time_until(s, (double)start)) /
					       (double)length
				     : s->duty);
	return estimate(seen);
}

/* Of one kind of load at one rate, across duty cycles and frame lengths. */
static double coverage(int hz, double cycle, bool of_split)
{
	static const double duties[] = { 0.02, 0.1, 0.3, 0.5, 0.75, 0.95 };
	static const uint64_t lengths[] = { 100 * MS, 500 * MS, 1000 * MS, 5000 * MS };
	double covered = 0, frames = 0, truth;

	for (size_t d = 0; d < COUNT_OF(duties); d++) {
		for (size_t l = 0; l < COUNT_OF(lengths); l++) {
			struct simulation s = { random_seeded(d * 10 + l + 1), hz, cycle,
						duties[d] };

			for (int i = 0; i < 150; i++, frames++) {
				struct cpu cpu = simulate_frame(&s, lengths[l], &truth);

				covered += fabs(cpu.pct.pct[CLASS_KERNEL] - truth) <=
					   (of_split ? 100 * shares_split_reach(&last_task)
						     : cpu.margin);
			}
		}
	}
	return covered / frames;
}

TEST(margins_cover_the_truth)
{
	static const int rates[] = { 99, 499, 1999 };

	for (size_t r = 0; r < COUNT_OF(rates); r++) {
		/* Unsynchronised; in step with the nominal rate, twice it and half; with a tick. */
		const double cycles[] = { 0, 1e9 / rates[r], 0.5e9 / rates[r], 2e9 / rates[r],
					  4e6 };

		for (size_t c = 0; c < COUNT_OF(cycles); c++) {
			double covered = coverage(rates[r], cycles[c], false),
			       split = coverage(rates[r], cycles[c], true);

			print_message("%4d Hz, cycle %8.0f ns: %.1f%% covered, %.1f%% of splits\n",
				      rates[r], cycles[c], 100 * covered, 100 * split);
			assert_true(covered >= 0.94 && split >= 0.94);
		}
	}
}

TEST(totals_narrow_the_margin_and_still_cover)
{
	int covered = 0;

	for (int run = 0; run < 200; run++) {
		struct simulation s = { random_seeded((unsigned)run + 1), 499, 1e9 / 499, 0.3 };
		struct average average = { 0 };
		double truth, widest = 0;

		for (int i = 0; i < 25; i++) {
			struct cpu cpu = simulate_frame(&s, 1000 * MS, &truth);

			average_add(&average, &cpu.pct, cpu.margin, 1);
			widest = fmax(widest, cpu.margin);
		}
		assert_true(average_margin(&average) <= widest / 5);
		covered += fabs(average_shares(&average).pct[CLASS_KERNEL] - 30) <=
			   average_margin(&average);
	}
	assert_true(covered >= 188);
}

TEST(the_margin_of_a_split_never_reaches_past_all_or_nothing)
{
	for (int samples = 1; samples < 3000; samples += 1 + samples / 4) {
		for (int kernel = 0; kernel <= samples; kernel++) {
			double share = (double)kernel / samples,
			       reach = wilson_reach(share, samples) / 100;

			assert_true(reach > 0 && reach < fmax(share, 1 - share));
		}
	}
	assert_near(wilson_reach(0, 20), 16.11, 0.01); /* Newcombe again */
}

TEST(a_load_that_comes_and_goes_widens_its_cpus_margin_but_not_that_of_its_split)
{
	struct observation seen = { .wall_ns = 1000 * MS, .period_ns = MS, .idle_ns = 500 * MS };

	for (int batch = 0; batch < 4; batch++) {
		uint64_t part[CLASS_COUNT] = { batch % 2 * 200 * MS, batch % 2 * 50 * MS };

		batches_add(&seen.batches, part, 250 * MS);
		seen.weight[CLASS_USER] += part[CLASS_USER];
		seen.weight[CLASS_KERNEL] += part[CLASS_KERNEL];
	}
	assert_true(estimate(seen).margin > 40);
	assert_near(100 * shares_split_reach(&last_task), wilson_reach(0.2, 500), 1e-9);
}
