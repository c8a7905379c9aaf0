/* How likely a difference is by chance alone. docs/method.md has the why. */
#pragma once

#include <stddef.h>

/* Some time that was found as a count of pieces, such as samples. */
struct counted_time {
	double seconds, piece; /* the second is the length of one */
};

/*
 * In standard errors, with a sign: how far `b` is from `factor` times `a`. It holds for few pieces
 * too.
 */
double significance_score(struct counted_time a, struct counted_time b, double factor);
/* The factor from `a` to `b` that the rows have in common, whatever a few of them do; or 1. */
double significance_common_factor(const struct counted_time *a, const struct counted_time *b,
				  size_t rows, double *score);

/* The chance of being at least so far from 0, on either side. */
double chance_of_normal(double score);
double chance_of_student(double score, int freedom);
double student_95(int freedom); /* the score whose chance is 5% */
