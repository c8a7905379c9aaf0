#include "stats/diff/significance.h"

#include <math.h>

#include "stats/shares.h"

#define OUTLIER_SCORE 4.0 /* a row that is further from the common factor has no say in it */
/* A factor other than 1 must explain more than one row's going its own way would. */
#define FACTOR_COST (OUTLIER_SCORE * OUTLIER_SCORE + 4)
#define REFINEMENTS 3
#define STEADY_SHARE_MAX 0.1 /* of the time, in rows that have stayed as they were */

static double deviance_term(double seen, double expected)
{
	return seen > 0 ? 2 * seen * log(seen / expected) : 0;
}

/* Given how many pieces both have together, chance shares them out as a binomial. */
double significance_score(struct counted_time a, struct counted_time b, double factor)
{
	double in_a = a.seconds / a.piece, in_b = b.seconds / b.piece, both = in_a + in_b;
	double share_of_b = factor * a.piece / (factor * a.piece + b.piece);
	double deviance = deviance_term(in_a, both * (1 - share_of_b)) +
			  deviance_term(in_b, both * share_of_b);

	return copysign(sqrt(fmax(0, deviance)), b.seconds - factor * a.seconds);
}

struct weighted_ratio {
	double ratio, weight;
};

static int lowest_ratio_first(const void *a, const void *b)
{
	return COMPARE(((const struct weighted_ratio *)a)->ratio,
		       ((const struct weighted_ratio *)b)->ratio);
}

/* The ratio that half of the time lies below. */
static double median_ratio(const struct counted_time *a, const struct counted_time *b, size_t rows)
{
	LIST(struct weighted_ratio) ratios = { 0 };
	double half = 0, median = 1;

	for (size_t i = 0; i < rows; i++) {
		if (a[i].seconds > 0 && b[i].seconds > 0) {
			*list_add(NULL, &ratios) =
				(struct weighted_ratio){ b[i].seconds / a[i].seconds,
							 a[i].seconds + b[i].seconds };
			half += (a[i].seconds + b[i].seconds) / 2;
		}
	}
	list_sort(&ratios, lowest_ratio_first);
	for (size_t i = 0; i < ratios.n && half > 0; i++) {
		median = ratios.v[i].ratio;
		half -= ratios.v[i].weight;
	}
	free(ratios.v);
	return median;
}

struct factor_fit {
	double factor;
	double score; /* of its being other than 1 */
};

/* From a first guess to the ratio of the rows that agree with it. */
static struct factor_fit refine(const struct counted_time *a, const struct counted_time *b,
				size_t rows, double guess)
{
	struct factor_fit fit = { .factor = guess };

	for (int round = 0; round < REFINEMENTS; round++) {
		struct counted_time sum_a = { 0, a->piece }, sum_b = { 0, b->piece };

		for (size_t i = 0; i < rows; i++) {
			if (fabs(significance_score(a[i], b[i], fit.factor)) < OUTLIER_SCORE) {
				sum_a.seconds += a[i].seconds;
				sum_b.seconds += b[i].seconds;
			}
		}
		if (sum_a.seconds == 0 || sum_b.seconds == 0)
			break;
		fit = (struct factor_fit){ sum_b.seconds / sum_a.seconds,
					   significance_score(sum_a, sum_b, 1) };
	}
	return fit;
}

static double misfit(const struct counted_time *a, const struct counted_time *b, size_t rows,
		     double factor)
{
	double sum = 0;

	for (size_t i = 0; i < rows; i++)
		sum += pow(fmin(fabs(significance_score(a[i], b[i], factor)), OUTLIER_SCORE), 2);
	return sum;
}

/*
 * A machine's speed changes all that runs on it. So most of one side's time must follow the factor,
 * in rows that both have, and little may have stayed as it was.
 */
static bool is_common(const struct counted_time *a, const struct counted_time *b, size_t rows,
		      double factor)
{
	double all_a = 0, all_b = 0, following_a = 0, following_b = 0, steady = 0;

	for (size_t i = 0; i < rows; i++) {
		bool follows = fabs(significance_score(a[i], b[i], factor)) < OUTLIER_SCORE;
		bool in_both = a[i].seconds > 0 && b[i].seconds > 0;

		all_a += a[i].seconds;
		all_b += b[i].seconds;
		following_a += follows && in_both ? a[i].seconds : 0;
		following_b += follows && in_both ? b[i].seconds : 0;
		if (!follows && fabs(significance_score(a[i], b[i], 1)) < Z_95)
			steady += a[i].seconds;
	}
	return (following_a >= all_a / 2 || following_b >= all_b / 2) &&
	       steady <= STEADY_SHARE_MAX * fmin(all_a, all_b);
}

/*
 * "The largest function has grown" and "all has grown, and the rest has shrunk" fit the same
 * figures. The simpler account wins, which is the first.
 */
double significance_common_factor(const struct counted_time *a, const struct counted_time *b,
				  size_t rows, double *score)
{
	struct factor_fit fit = { .factor = 1 };

	if (rows) {
		fit = refine(a, b, rows, median_ratio(a, b, rows));
		if (misfit(a, b, rows, fit.factor) + FACTOR_COST > misfit(a, b, rows, 1))
			fit = refine(a, b, rows, 1);
	}
	if (!is_common(a, b, rows, fit.factor))
		fit = (struct factor_fit){ .factor = 1 };
	*score = fit.score;
	return fit.factor;
}

double chance_of_normal(double score)
{
	return erfc(fabs(score) / M_SQRT2);
}

/* For whole degrees of freedom, the distribution is a finite series in the cosine of this angle. */
double chance_of_student(double score, int freedom)
{
	double angle = atan(fabs(score) / sqrt(freedom)), cosine = cos(angle);
	bool odd = freedom % 2;
	double term = odd ? cosine : 1, sum = 0;

	for (int power = odd; power <= freedom - 2; power += 2) {
		sum += term;
		term *= cosine * cosine * (power + 1) / (power + 2);
	}
	return fmax(0, 1 - (odd ? M_2_PI * (angle + sin(angle) * sum) : sin(angle) * sum));
}

double student_95(int freedom)
{
	double low = 0, high = 16;

	while (high - low > 1e-9)
		*(chance_of_student((low + high) / 2, freedom) > 0.05 ? &low : &high) =
			(low + high) / 2;
	return high;
}
