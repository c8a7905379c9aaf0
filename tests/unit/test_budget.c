/* A CPU under a budget, simulated: its two timers, and loads that start and stop. */
#include "base/parse.h"
#include "stats/budget.h"
#include "stats/shares.h"
#include "unit.h"

#define MS 1e6
#define SAMPLE_NS 20000
#define RUNS 300
#define FRAMES 40

/* Each cycle is first in the kernel, then in user code, and then idle. All in nanoseconds. */
struct cyclic_load {
	const char *name;
	double cycle, kernel, busy;
};

static const struct cyclic_load loads[] = {
	{ "a burst each second", 1013 * MS, 50 * MS, 150 * MS },
	{ "a short burst, seldom", 2307 * MS, 10 * MS, 40 * MS },
	{ "a burst just as it dozes off", 1300 * MS, 100 * MS, 300 * MS },
	{ "a burst in step with the looks", 2000 * MS, 100 * MS, 400 * MS },
	{ "long jobs", 6100 * MS, 200 * MS, 3000 * MS },
	{ "too light to wake it", 10 * MS, 0.1 * MS, 0.2 * MS },
	{ "in the kernel around each tick", 4 * MS, 0.8 * MS, 4 * MS },
	{ "asleep at each tick", 4 * MS, 0, 3 * MS },
	{ "in step with 499 Hz", 1e9 / 499, 0.3e9 / 499, 1e9 / 499 },
	{ "in step with the budget's rate", 1e9 / 35, 0.3e9 / 35, 1e9 / 35 },
};

struct timer {
	double period, left;
};

struct budgeted {
	const struct cyclic_load *load;
	struct random random;
	int hz;
	bool forgets_phase; /* as one timer would, whose period is changed */
	double now, look, hold_left;
	struct timer timers[2]; /* by `dozing` */
	bool dozing;
	uint64_t mirror;
	struct wakefulness wakefulness;
};

/* The time spent in the first `part` of each cycle, between two instants. */
static double time_in(const struct cyclic_load *load, double part, double from, double to)
{
	return (floor(to / load->cycle) - floor(from / load->cycle)) * part +
	       fmin(fmod(to, load->cycle), part) - fmin(fmod(from, load->cycle), part);
}

static void redraw(struct budgeted *cpu, struct observation *seen)
{
	struct timer *fast = &cpu->timers[false];

	seen->discarded_ns += (uint64_t)(fast->period - fast->left);
	fast->period = fast->left = (double)jitter_period(&cpu->random, cpu->hz, &cpu->mirror);
	cpu->hold_left += (double)jitter_hold_ns(cpu->hz, 1);
}

static void look(struct budgeted *cpu, struct observation *seen)
{
	double busy = time_in(cpu->load, cpu->load->busy, cpu->now - BUDGET_LOOK_NS, cpu->now);
	bool dozing = budget_lets_doze(&cpu->wakefulness, (uint64_t)fmax(0, busy), BUDGET_LOOK_NS);

	cpu->hold_left -= cpu->dozing ? 0 : BUDGET_LOOK_NS;
	if (cpu->forgets_phase && dozing != cpu->dozing)
		cpu->timers[dozing].left = cpu->timers[dozing].period;
	cpu->dozing = dozing;
	if (!dozing && cpu->hold_left <= 0)
		redraw(cpu, seen);
	cpu->look += BUDGET_LOOK_NS + (double)random_below(&cpu->random, 100000);
}

/* Runs the timer until then, and adds its samples' weights to `part`. */
static void sample_until(struct budgeted *cpu, double until, uint64_t *part)
{
	struct timer *timer = &cpu->timers[cpu->dozing];

	while (cpu->now + timer->left <= until) {
		double phase = fmod(cpu->now += timer->left, cpu->load->cycle);

		part[phase < cpu->load->kernel ? CLASS_KERNEL
		     : phase < cpu->load->busy ? CLASS_USER
					       : CLASS_IDLE] += (uint64_t)timer->period;
		timer->left = timer->period;
	}
	timer->left -= until - cpu->now;
	cpu->now = until;
}

static void end_batch(struct observation *seen, uint64_t *part)
{
	batches_add(&seen->batches, part, 0);
	memset(part, 0, CLASS_COUNT * sizeof(*part));
}

static struct cpu simulate_frame(struct budgeted *cpu, double length)
{
	double start = cpu->now, end = start + length;
	struct observation seen = { .wall_ns = (uint64_t)length,
				    .dozing.period_ns = (uint64_t)cpu->timers[true].period };
	struct cpu row = { .unsampled = NONE };
	uint64_t batch[CLASS_COUNT] = { 0 };

	while (cpu->now < end) {
		double from = cpu->now, period = cpu->timers[cpu->dozing].period;
		uint64_t part[CLASS_COUNT] = { 0 };

		sample_until(cpu, fmin(end, cpu->look), part);
		for (int i = 0; i < CLASS_COUNT; i++) {
			seen.weight[i] += part[i];
			batch[i] += cpu->dozing ? 0 : part[i];
		}
		if (cpu->dozing) {
			seen.dozing.ns += (uint64_t)(cpu->now - from);
			seen.dozing.busy_ns += (uint64_t)fmax(
				0, time_in(cpu->load, cpu->load->busy, from, cpu->now));
			seen.dozing.busy_weight += part[CLASS_USER] + part[CLASS_KERNEL];
		}
		if (cpu->now == cpu->look)
			look(cpu, &seen);
		if (period != cpu->timers[cpu->dozing].period)
			end_batch(&seen, batch);
	}
	end_batch(&seen, batch);
	seen.period_ns = (uint64_t)cpu->timers[false].period;
	seen.idle_ns = (uint64_t)fmax(0, length - time_in(cpu->load, cpu->load->busy, start, end));
	shares_estimate(&row, &seen);
	return row;
}

/* Of the busy share and the kernel's. The errors are each run's mean, in points. */
struct outcome {
	double error[2], squares[2];
	double frames_covered, totals_covered;
};

static void simulate_run(struct budgeted cpu, struct outcome *outcome)
{
	const double parts[] = { cpu.load->busy, cpu.load->kernel };
	double errors[2] = { 0 };
	struct average total = { 0 };

	cpu.now = 10000 * MS * (1 + random_unit(&cpu.random));
	cpu.look = cpu.now + BUDGET_LOOK_NS;
	cpu.timers[true].period = cpu.timers[true].left = (double)budget_dozing_period(&cpu.random);
	redraw(&cpu, &(struct observation){ 0 });
	for (int frame = 0; frame < FRAMES; frame++) {
		double start = cpu.now;
		struct cpu row = simulate_frame(&cpu, 1000 * MS);
		double said[] = { shares_busy(&row.pct), row.pct.pct[CLASS_KERNEL] }, worst = 0;

		for (int i = 0; i < 2; i++) {
			double error =
				said[i] - time_in(cpu.load, parts[i], start, cpu.now) / (10 * MS);

			errors[i] += error / FRAMES;
			worst = fmax(worst, fabs(error));
		}
		outcome->frames_covered += (worst <= row.margin) / (double)(FRAMES * RUNS);
		average_add(&total, &row.pct, row.margin, 1);
	}
	for (int i = 0; i < 2; i++) {
		outcome->error[i] += errors[i] / RUNS;
		outcome->squares[i] += errors[i] * errors[i] / RUNS;
	}
	outcome->totals_covered += (fabs(errors[0]) <= average_margin(&total) &&
				    fabs(errors[1]) <= average_margin(&total)) /
				   (double)RUNS;
}

static struct outcome simulate(const struct cyclic_load *load, double budget, bool forgets_phase)
{
	struct outcome outcome = { 0 };

	for (unsigned run = 1; run <= RUNS; run++)
		simulate_run((struct budgeted){ load, random_seeded(run),
						budget_hz(budget, SAMPLE_NS, 499), forgets_phase },
			     &outcome);
	return outcome;
}

/* By how many standard errors the mean of all runs is off. */
static double bias_score(const struct outcome *outcome, int share)
{
	double error = outcome->error[share];

	return fabs(error) / sqrt((outcome->squares[share] - error * error) / RUNS + 1e-12);
}

TEST(under_a_budget_shares_are_unbiased_and_margins_true)
{
	static const double budgets[] = { 0.1, 2 };

	for (size_t b = 0; b < COUNT_OF(budgets); b++) {
		for (size_t i = 0; i < COUNT_OF(loads); i++) {
			struct outcome outcome = simulate(&loads[i], budgets[b], false);

			print_message("%3g%%, %-31s off by %+.2f and %+.2f; covered in %.1f%% of "
				      "frames, %.1f%% of totals\n",
				      budgets[b], loads[i].name, outcome.error[0], outcome.error[1],
				      100 * outcome.frames_covered, 100 * outcome.totals_covered);
			assert_true(bias_score(&outcome, 0) < 4 && bias_score(&outcome, 1) < 4);
			assert_true(outcome.frames_covered >= 0.94);
			assert_true(outcome.totals_covered >= 0.95 - 3 * sqrt(0.95 * 0.05 / RUNS));
		}
	}
}

TEST(timers_that_forgot_their_phase_would_bias_a_load_that_starts_and_stops)
{
	struct outcome outcome = simulate(&loads[2], 2, true);

	assert_true(bias_score(&outcome, 0) > 10);
}

TEST(no_period_of_a_budgets_rate_costs_more_than_the_budget)
{
	struct random random = random_seeded(1);

	for (int i = 0; i < 10000; i++) {
		double budget = BUDGET_MIN * pow(BUDGET_MAX / BUDGET_MIN, random_unit(&random));
		double sample_ns = 500 * pow(100, random_unit(&random));
		int most = HZ_MIN + (int)random_below(&random, 20000),
		    hz = budget_hz(budget, sample_ns, most);
		uint64_t period = jitter_period(&random, hz, &(uint64_t){ 0 });

		assert_true(hz >= 1 && hz <= most);
		assert_true(100 * sample_ns / (double)(period + 1) <= budget);
		assert_true(hz == most || (hz + 1) * sample_ns / 1e7 > 0.7 * budget);
	}
}

TEST(a_weighted_share_has_the_margin_of_the_samples_that_it_rests_on)
{
	struct weight two_heavy = { 2 * 45ULL, 2 * 45ULL * 44 }, plain = { 90 };

	assert_near(weight_margin(plain, (struct weight){ 9000 }), wilson_margin(0.01, 9000), 1e-9);
	assert_near(weight_margin(two_heavy, (struct weight){ 9000, 200 * 45ULL * 44 }),
		    wilson_margin(0.01, 200), 1e-9);
	/* Among light samples, two heavy ones still tell hardly more than two would. */
	assert_true(weight_margin(two_heavy, (struct weight){ 9000, two_heavy.excess }) >
		    0.98 * wilson_margin(0.01, 200));
}
