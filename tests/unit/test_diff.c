#include "unit.h"

#include "stats/diff/diff.h"
#include "stats/diff/significance.h"
#include "stats/shares.h"

#define FUNCTIONS 2000
#define SECONDS 10.0

static double random_normal(struct random *random)
{
	return sqrt(-2 * log(1 - random_unit(random))) * cos(2 * M_PI * random_unit(random));
}

/* By inversion, so that the tails are true. A large mean is a sum of small ones. */
static int random_poisson(struct random *random, double mean)
{
	double part = fmin(mean, 500), term = exp(-part), left = random_unit(random) - term;
	int count = 0;

	while (left > 0 && term > 0)
		left -= term *= part / ++count;
	return count + (mean > part ? random_poisson(random, mean - part) : 0);
}

/*
 * How the runs of one side are made. Unless it is `even`, a function's share falls with its rank.
 */
struct made_side {
	int runs, hz;
	double length,
		slower; /* as factors; the first only of the recording, the second of the program */
	double drift;	/* the spread of the machine's speed between runs */
	double jumpy;	/* the same of each function by itself */
	int grown;	/* the rank of a function that grows by a tenth of the run, or 0 */
	bool even;
	int weight; /* of the samples of every other function, as on a dozing CPU; or 0 */
	bool hides_weight;
};

static profile_list make_side(struct made_side made, struct random *random)
{
	profile_list side = { 0 };

	for (int run = 0; run < made.runs; run++) {
		struct profile *profile = list_add(NULL, &side);
		double length = made.length ? made.length : 1;
		double speed =
			(made.slower ? made.slower : 1) * exp(made.drift * random_normal(random));

		profile_init(profile, "made");
		profile->command = made.length ? NULL : "made";
		profile->seconds = profile->covered[DIFF_FUNCTION] = SECONDS * length;
		if (profile->command)
			profile->seconds *= speed;
		profile->sample_seconds = 1.0 / made.hz;
		for (int rank = 1; rank <= FUNCTIONS; rank++) {
			double share = made.even ? 1.0 / FUNCTIONS
						 : 1 / (rank * 8.178); /* the harmonic sum */
			double seconds = SECONDS * (share + (rank == made.grown ? 0.1 : 0)) *
					 speed * length *
					 (made.jumpy ? exp(made.jumpy * random_normal(random)) : 1);
			int weight = made.weight && rank % 2 ? made.weight : 1;
			int samples = random_poisson(random, seconds * made.hz / weight);

			if (!samples)
				continue;

			struct profile_row *row =
				profile_row(profile, DIFF_FUNCTION, brief_id(rank).s, false);

			row->seconds = (double)samples * weight / made.hz;
			row->variance = row->seconds * (made.hides_weight ? 1 : weight) / made.hz;
		}
		profile->sample_weight =
			made.weight && !made.hides_weight ? (made.weight + 1) / 2.0 : 1;
	}
	return side;
}

/* Of so many comparisons, how many had each of these. */
struct outcomes {
	int any_real, alike, first, covered, overall_real, overall_covered;
};

static struct outcomes compare(struct made_side a, struct made_side b, int comparisons)
{
	struct random random = random_seeded(20);
	struct outcomes outcomes = { 0 };

	for (int i = 0; i < comparisons; i++) {
		profile_list sides[SIDES] = { make_side(a, &random), make_side(b, &random) };
		struct diff diff;

		diff_make(&diff, sides);

		const struct diff_row *first = diff.rows.v;
		bool found = first->real && !strcmp(first->name, brief_id(b.grown).s);

		outcomes.any_real += first->real;
		outcomes.alike += diff.factor_is_real;
		outcomes.first += found;
		outcomes.covered +=
			found && fabs(first->b - first->a - SECONDS / 10) <= first->margin;
		outcomes.overall_real += diff.overall.real;
		outcomes.overall_covered +=
			fabs(diff.overall.b - diff.overall.a -
			     (b.slower ? SECONDS * (b.slower - 1) : 0)) <= diff.overall.margin;
		arena_free(&diff.arena);
		for (int side = 0; side < SIDES; side++) {
			list_each(profile, &sides[side])
				profile_free(profile);
			free(sides[side].v);
		}
	}
	return outcomes;
}

/* The counts put 5% three standard errors above the rates in docs/method.md. */
static void check_twins(struct made_side a, struct made_side b, int comparisons)
{
	int any_real = compare(a, b, comparisons).any_real;

	print_message("twins, %d runs a side: a real row in %d of %d\n", a.runs, any_real,
		      comparisons);
	assert_in_range(any_real, 0, comparisons / 20);
}

TEST(twins_have_a_real_row_in_at_most_one_comparison_of_twenty)
{
	struct made_side one = { 1, 499 }, even = { 1, 4999, .even = true };
	struct made_side drifting = { 1, 499, .drift = 0.2 },
			 several = { 3, 499, .drift = 0.2, .jumpy = 0.3 };

	check_twins(one, one, 200);
	check_twins(even, even, 600);
	check_twins(drifting, drifting, 200);
	check_twins((struct made_side){ 1, 1999, .length = 1 },
		    (struct made_side){ 1, 99, .length = 3 }, 200);
	check_twins(several, several, 100);
}

TEST(the_first_line_has_the_true_change_within_its_margin_95_times_in_100)
{
	double allowed = 200 * 0.05 + 3 * sqrt(200 * 0.05 * 0.95);
	struct made_side a = { 2, 499, .drift = 0.03 }, slower = a;

	slower.slower = 1.5;

	struct outcomes changed = compare(a, slower, 200);

	assert_true(compare(a, a, 200).overall_real <= allowed);
	assert_true(changed.overall_covered >= 200 - allowed);
	assert_true(changed.overall_real >= 200 - allowed);
}

TEST(the_heavy_samples_of_a_budget_make_no_real_rows_and_hide_no_large_change)
{
	struct made_side budgeted = { 1, 499, .weight = 45 }, plain = { 1, 499 };
	struct made_side grown = budgeted, hidden = budgeted;

	grown.grown = 20;
	hidden.hides_weight = true;
	check_twins(budgeted, budgeted, 100);
	check_twins(budgeted, plain, 100);
	assert_int_equal(compare(budgeted, grown, 20).first, 20);
	assert_int_equal(compare(hidden, hidden, 20).any_real, 20);
}

TEST(a_function_that_grows_by_a_tenth_of_the_run_is_first_with_its_size)
{
	for (int rank = 1; rank <= FUNCTIONS; rank *= 40) {
		struct outcomes one = compare((struct made_side){ 1, 499 },
					      (struct made_side){ 1, 499, .grown = rank }, 40);

		assert_int_equal(one.first, 40);
		assert_in_range(one.covered, 38 - 3 * sqrt(40 * 0.05 * 0.95), 40);
	}
	/* Also where the machine's speed moves by more than that from run to run. */
	assert_in_range(compare((struct made_side){ 4, 499, .drift = 0.2 },
				(struct made_side){ 4, 499, .drift = 0.2, .grown = 2 }, 20)
				.first,
			19, 20);
}

TEST(slower_alike_is_told_from_a_slower_function)
{
	struct made_side a = { 1, 499 };
	struct outcomes alike = compare(a, (struct made_side){ 1, 499, .slower = 1.3 }, 40);
	struct outcomes both =
		compare(a, (struct made_side){ 1, 499, .slower = 1.3, .grown = 3 }, 40);

	assert_true(alike.alike == 40 && alike.any_real <= 2);
	assert_true(both.alike == 40 && both.first == 40);
	/* Several runs know that it is no chance, and then the rows are real too. */
	alike = compare((struct made_side){ 5, 499 }, (struct made_side){ 5, 499, .slower = 1.3 },
			5);
	assert_true(alike.alike == 5 && alike.any_real == 5);
}

TEST(the_largest_function_may_grow_alone)
{
	struct counted_time a[] = { { 8, 0.002 }, { 2, 0.002 } },
			    b[] = { { 9, 0.002 }, { 2, 0.002 } };
	double score;

	assert_near(significance_common_factor(a, b, 2, &score), 1, 1e-9);
	b[0].seconds = 12;
	b[1].seconds = 3;
	assert_near(significance_common_factor(a, b, 2, &score), 1.5, 1e-9);
}

TEST(a_factor_that_no_machine_could_explain_is_none)
{
	struct counted_time a[] = { { 1, 0.002 }, { 1, 0.002 }, { 1, 0.002 }, { 1, 0.002 } };
	struct counted_time tripled[] = { { 3, 0.002 }, { 3, 0.002 }, { 3, 0.002 }, { 1, 0.002 } };
	struct counted_time another[] = {
		{ 0, 0.002 }, { 0, 0.002 }, { 0, 0.002 }, { 0.01, 0.002 }
	};
	double score;

	assert_near(significance_common_factor(a, tripled, 4, &score), 1, 0);
	a[3].seconds = 0.5;
	tripled[3].seconds = 1.5;
	assert_near(significance_common_factor(a, tripled, 4, &score), 3, 1e-9);
	a[2].seconds = 0;
	another[2].seconds = 2;
	assert_near(significance_common_factor(a, another, 4, &score), 1, 0);
}

TEST(students_distribution_is_that_of_the_tables)
{
	static const double table[][2] = { { 1, 12.706 }, { 2, 4.303 }, { 3, 3.182 },
					   { 4, 2.776 },  { 9, 2.262 }, { 120, 1.980 } };

	for (size_t i = 0; i < COUNT_OF(table); i++)
		assert_near(student_95((int)table[i][0]), table[i][1], 0.0006);
	assert_near(chance_of_student(-8.610, 4), 0.001, 1e-6);
	assert_near(chance_of_normal(Z_95), 0.05, 1e-6);
}

TEST(a_function_keeps_its_name_across_rebuilds)
{
	static const char *const rows[][3] = {
		{ "parse.constprop.0.isra.0", "app", "parse" },
		{ "parse.cold", "app", "parse" },
		{ "main.coldStart", "app", "main.coldStart" },
		{ "ns::f(int) [clone .part.3]", "app", "ns::f(int)" },
		{ "app::run::h0123456789abcdef", "app", "app::run" },
		{ "libz.so.1+0x1a40", "libz.so.1", "[libz.so.1]" },
		{ "operator+0x", "app", "operator+0x" },
	};
	struct arena arena = { 0 };

	for (size_t i = 0; i < COUNT_OF(rows); i++)
		assert_string_equal(profile_lasting_name(rows[i][0], rows[i][1], &arena),
				    rows[i][2]);
	arena_free(&arena);
}
