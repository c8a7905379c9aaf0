#include "stats/diff/diff.h"

#include "stats/diff/significance.h"
#include "stats/diff/unnamed.h"
#include "stats/shares.h"

/* Of calling any row real by chance. Half of the promised 5% is kept for the tests' own errors. */
#define RISK 0.025
#define RUNS_MAX (SIDES * DIFF_RUNS_MAX)

const char *const presence_names[PRESENCES + 1] = {
	[IN_BOTH] = "both",
	[VANISHED] = "vanished",
	[APPEARED] = "appeared",
};

/* The runs of both sides in one list, A's first. */
struct diff_runs {
	const struct profile *v[RUNS_MAX];
	int n, in_a;
	double factors[RUNS_MAX]; /* how each differs as a whole from the mean of A's */
};

double diff_scale(const struct diff *diff, double covered)
{
	return diff->scaled ? diff->seconds[SIDE_A] / covered : 1;
}

/*
 * A function's time comes in samples. A program's is exact, but runs differ by more than a sample's
 * worth in any case. Waits and calls are their own pieces, and their long ones count for more.
 * Under a budget, a function's pieces are taken to be as coarse in each run as in the worst.
 */
static void times_of(const struct diff *diff, const struct diff_runs *runs,
		     const struct diff_row *row, struct counted_time *times)
{
	uint64_t key = profile_key(row->name, row->kernel);
	double seconds = 0, squares = 0, weight = 1;

	for (int i = 0; i < runs->n; i++) {
		const struct profile_row *found = map_find(&runs->v[i]->rows[row->kind], &key);
		double scale = diff_scale(diff, row->kind == DIFF_SPAN && found
							? found->covered
							: runs->v[i]->covered[row->kind]);

		times[i] = (struct counted_time){ found ? found->seconds * scale : 0, scale };
		seconds += found ? found->seconds : 0;
		squares += found ? found->squares : 0;
		if (row->kind == DIFF_FUNCTION)
			weight = fmax(weight, found && found->seconds > 0
						      ? found->variance / found->seconds /
								runs->v[i]->sample_seconds
						      : runs->v[i]->sample_weight);
	}
	for (int i = 0; i < runs->n; i++)
		times[i].piece *= squares > 0 && seconds > 0 ? squares / seconds
							     : weight * runs->v[i]->sample_seconds;
}

static struct counted_time mean_of(const struct counted_time *times, int count)
{
	struct counted_time mean = { 0 };

	for (int i = 0; i < count; i++) {
		mean.seconds += times[i].seconds / count;
		mean.piece += times[i].piece / count / count;
	}
	return mean;
}

static bool all_have(const struct diff_runs *runs, int kind, uint64_t key)
{
	for (int i = 0; i < runs->n; i++)
		if (!map_find(&runs->v[i]->rows[kind], &key))
			return false;
	return true;
}

/* A span that a run lacks was not timed there, which is not the same as having no calls. */
static void list_rows(struct diff *diff, const struct diff_runs *runs, int kind)
{
	struct map listed = MAP_OF(uint64_t, bool);

	for (int i = 0; i < runs->n; i++) {
		size_t cursor = 0;

		for (const struct profile_row *row;
		     (row = map_next(&runs->v[i]->rows[kind], &cursor));) {
			uint64_t key = profile_key(row->name, row->kernel);

			if (map_find(&listed, &key))
				continue;
			map_get(&listed, &key);
			if (kind == DIFF_SPAN && !all_have(runs, kind, key))
				*list_add(&diff->arena, &diff->lone_spans) = row->name;
			else if (diff->compared[kind])
				*list_add(&diff->arena, &diff->rows) =
					(struct diff_row){ .kind = kind,
							   .name = row->name,
							   .kernel = row->kernel,
							   .file = row->file,
							   .unnamed = row->unnamed };
		}
	}
	map_clear(&listed);
}

/* From the mean of A's runs to that of `count` runs from `first` on. */
static double common_factor(const struct diff *diff, const struct diff_runs *runs, int first,
			    int count, double *score)
{
	int kind = diff->compared[DIFF_FUNCTION] ? DIFF_FUNCTION : DIFF_PROGRAM;
	struct counted_time *a = xcalloc(2 * diff->rows.n, sizeof(*a)), *b = a + diff->rows.n;
	struct counted_time times[RUNS_MAX] = { 0 };
	size_t rows = 0;

	list_each(row, &diff->rows) {
		if (row->kind != kind)
			continue;
		times_of(diff, runs, row, times);
		a[rows] = mean_of(times, runs->in_a);
		b[rows++] = mean_of(times + first, count);
	}

	double factor = significance_common_factor(a, b, rows, score);

	free(a);
	return factor;
}

struct spread_test {
	double change, error, chance;
};

/* Student's test. A few runs can agree by luck, so they are taken to vary at least as counts do. */
static struct spread_test test_by_spread(const struct diff_runs *runs,
					 const struct counted_time *times)
{
	double means[SIDES] = { mean_of(times, runs->in_a).seconds,
				mean_of(times + runs->in_a, runs->n - runs->in_a).seconds };
	double spread = 0, counting = 0;

	for (int i = 0; i < runs->n; i++) {
		spread += pow(times[i].seconds - means[i >= runs->in_a], 2) / (runs->n - 2);
		counting += times[i].piece * (means[SIDE_A] + means[SIDE_B]) / 2 / runs->n;
	}

	struct spread_test test = {
		.change = means[SIDE_B] - means[SIDE_A],
		.error = sqrt(fmax(spread, counting) *
			      (1.0 / runs->in_a + 1.0 / (runs->n - runs->in_a))),
	};

	test.chance =
		test.change != 0 ? chance_of_student(test.change / test.error, runs->n - 2) : 1;
	return test;
}

static void find_factors(struct diff *diff, struct diff_runs *runs)
{
	struct counted_time factors[RUNS_MAX] = { 0 };
	double score;

	diff->factor = common_factor(diff, runs, runs->in_a, runs->n - runs->in_a, &score);
	diff->factor_is_real = chance_of_normal(score) < RISK;
	if (!diff->by_spread)
		return;
	for (int i = 0; i < runs->n; i++)
		factors[i].seconds = runs->factors[i] = common_factor(diff, runs, i, 1, &score);
	diff->factor_is_real &= test_by_spread(runs, factors).chance < RISK;
}

/*
 * A machine's speed moves from run to run, which can hide a change. So there is a second test with
 * each run's speed taken out, which counts if it explains what is seen.
 */
static double chance_by_spread(const struct diff_runs *runs, struct counted_time *times,
			       struct diff_row *row, double reach)
{
	struct spread_test plain = test_by_spread(runs, times);

	for (int i = 0; i < runs->n; i++)
		times[i] = (struct counted_time){ times[i].seconds / runs->factors[i],
						  times[i].piece / runs->factors[i] };

	struct spread_test levelled = test_by_spread(runs, times);
	bool explains = plain.change / levelled.change >= 0.5;

	row->margin = reach * plain.error;
	return 2 * fmin(plain.chance, explains ? levelled.chance : 1);
}

/*
 * With one run a side, a change in all rows alike may be the machine's, so it must go beyond that.
 */
static double chance_by_counts(const struct diff *diff, struct counted_time a,
			       struct counted_time b, struct diff_row *row)
{
	double plain = significance_score(a, b, 1);
	double beyond = significance_score(a, b, diff->factor);

	/* Even where no piece was seen, one may have been due. */
	row->margin = Z_95 *
		      sqrt(a.piece * fmax(a.seconds, a.piece) + b.piece * fmax(b.seconds, b.piece));
	return plain * beyond > 0 ? chance_of_normal(fmin(fabs(plain), fabs(beyond))) : 1;
}

static void measure_row(struct diff *diff, const struct diff_runs *runs, struct diff_row *row)
{
	uint64_t key = profile_key(row->name, row->kernel);
	struct counted_time times[RUNS_MAX] = { 0 };

	times_of(diff, runs, row, times);
	row->a = mean_of(times, runs->in_a).seconds;
	row->b = mean_of(times + runs->in_a, runs->n - runs->in_a).seconds;
	row->presence = (row->a > 0) == (row->b > 0) ? IN_BOTH : row->a > 0 ? VANISHED : APPEARED;
	for (int i = 0; row->unnamed && i < runs->n; i++) {
		const struct profile_row *found = map_find(&runs->v[i]->rows[row->kind], &key);
		int side = i >= runs->in_a;

		if (found && found->seconds > 0)
			row->unread[side] += found->unread / found->seconds * times[i].seconds /
					     (double)diff->sides[side].n;
	}
	diff->totals[SIDE_A] += row->kind == DIFF_PROGRAM ? row->a : 0;
	diff->totals[SIDE_B] += row->kind == DIFF_PROGRAM ? row->b : 0;
}

/* Only what missing names cannot explain is tested, so the lower side is given the rest. */
static double chance_of_row(const struct diff *diff, const struct diff_runs *runs,
			    struct diff_row *row, double reach)
{
	struct counted_time times[RUNS_MAX] = { 0 };

	times_of(diff, runs, row, times);
	for (int i = 0; i < runs->n; i++)
		times[i].seconds += (i < runs->in_a) == (row->a < row->b) ? row->doubt : 0;

	double chance =
		diff->by_spread
			? chance_by_spread(runs, times, row, reach)
			: chance_by_counts(diff, mean_of(times, runs->in_a),
					   mean_of(times + runs->in_a, runs->n - runs->in_a), row);

	row->margin += row->doubt;
	return chance;
}

/*
 * Bonferroni's correction, with weights: half of the risk is shared equally among the rows, and
 * half by their size, so that a thousand tiny functions do not hide a change in a large one.
 */
static void judge_rows(struct diff *diff, const struct diff_runs *runs)
{
	double reach = diff->by_spread ? student_95(runs->n - 2) : Z_95, sizes[DIFF_KINDS] = { 0 };
	double *chances = xcalloc(diff->rows.n, sizeof(*chances));
	int kinds = 0;

	list_each(row, &diff->rows) {
		chances[row - diff->rows.v] = chance_of_row(diff, runs, row, reach);
		kinds += sizes[row->kind] == 0 && row->a + row->b > 0;
		sizes[row->kind] += row->a + row->b;
	}
	list_each(row, &diff->rows) {
		double by_size =
			row->a + row->b > 0 ? (row->a + row->b) / sizes[row->kind] / kinds : 0;

		row->real = chances[row - diff->rows.v] <
			    RISK * (1 / (double)diff->rows.n + by_size) / 2;
		diff->real_rows += row->real;
	}
	free(chances);
}

static double cpu_seconds_of(const struct diff *diff, const struct profile *run)
{
	double seconds = 0;
	size_t cursor = 0;

	for (const struct profile_row *row; (row = map_next(&run->rows[DIFF_PROGRAM], &cursor));)
		seconds += row->seconds;
	return seconds * diff_scale(diff, run->covered[DIFF_PROGRAM]);
}

/* The test of one more row, on its own and with nothing taken out for the machine's speed. */
static struct diff_overall judge_overall(const struct diff *diff, const struct diff_runs *runs)
{
	struct diff_overall overall = { .known = !diff->scaled || diff->compared[DIFF_PROGRAM],
					.of_wall_time = !diff->scaled };
	struct counted_time times[RUNS_MAX] = { 0 };

	if (!overall.known)
		return overall;
	for (int i = 0; i < runs->n; i++)
		times[i] = (struct counted_time){ overall.of_wall_time
							  ? runs->v[i]->seconds
							  : cpu_seconds_of(diff, runs->v[i]),
						  runs->v[i]->sample_seconds };

	struct counted_time a = mean_of(times, runs->in_a),
			    b = mean_of(times + runs->in_a, runs->n - runs->in_a);

	overall.a = a.seconds;
	overall.b = b.seconds;
	overall.margin = diff->by_spread
				 ? student_95(runs->n - 2) * test_by_spread(runs, times).error
				 : Z_95 * sqrt(a.piece * a.seconds + b.piece * b.seconds);
	overall.real = fabs(overall.b - overall.a) > overall.margin;
	return overall;
}

/* A program's change is only the sum of its functions', so of the real ones it says least. */
static int most_telling_first(const void *left, const void *right)
{
	const struct diff_row *a = left, *b = right;

	if (a->real != b->real)
		return COMPARE(b->real, a->real);
	if (diff_kind_is_bytes(a->kind) != diff_kind_is_bytes(b->kind))
		return diff_kind_is_bytes(a->kind) ? 1 : -1;
	if (a->real && (a->kind == DIFF_PROGRAM) != (b->kind == DIFF_PROGRAM))
		return a->kind == DIFF_PROGRAM ? 1 : -1;
	if (fabs(a->b - a->a) != fabs(b->b - b->a))
		return COMPARE(fabs(b->b - b->a), fabs(a->b - a->a));
	return a->kind != b->kind ? COMPARE(a->kind, b->kind) : strcmp(a->name, b->name);
}

void diff_make(struct diff *diff, const profile_list sides[SIDES])
{
	struct diff_runs runs = { .in_a = (int)sides[SIDE_A].n };

	*diff = (struct diff){ .sides = sides };
	for (int side = 0; side < SIDES; side++) {
		list_each(profile, &sides[side]) {
			runs.v[runs.n++] = profile;
			diff->seconds[side] += profile->seconds / (double)sides[side].n;
			diff->scaled |= !profile->command;
		}
	}
	diff->by_spread = runs.n >= 4;
	for (int kind = 0; kind < DIFF_KINDS; kind++) {
		diff->compared[kind] = true;
		for (int i = 0; i < runs.n; i++)
			diff->compared[kind] &= runs.v[i]->covered[kind] > 0;
		list_rows(diff, &runs, kind);
	}
	find_factors(diff, &runs);
	list_each(row, &diff->rows)
		measure_row(diff, &runs, row);
	unnamed_set_doubts(diff);
	judge_rows(diff, &runs);
	diff->overall = judge_overall(diff, &runs);
	list_sort(&diff->rows, most_telling_first);
}
