/* Amounts summed by who or what they belong to, and ranked. */
#pragma once

#include "model/findings.h"

struct tally_row {
	uint64_t key;
	struct finding_party party;
	double amount;
	const void *row; /* of the frame: the heaviest of those that it sums */
	double own;	 /* the part of the amount that is its heaviest process's */
};

typedef LIST(struct tally_row) tally;

/* Under the party's name. */
void tally_add(tally *rows, struct finding_party party, double amount, const void *row,
	       struct arena *arena);
void tally_add_under(tally *rows, uint64_t key, struct finding_party party, double amount,
		     const void *row, struct arena *arena);
/*
 * Leaves one row for each key, the heaviest first, and returns the sum of all. A row's party is its
 * heaviest process.
 */
double tally_rank(tally *rows);

/* Of ranked rows; an empty one if there are none. */
static inline struct tally_row tally_first(const tally *rows)
{
	return rows->n ? rows->v[0] : (struct tally_row){ .party = NO_PARTY };
}
