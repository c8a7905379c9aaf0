#include "stats/why/tally.h"

#include "base/text.h"

/* A process that has so much of its name's amount stands for itself alone. */
#define SOLE_SHARE 0.8

void tally_add_under(tally *rows, uint64_t key, struct finding_party party, double amount,
		     const void *row, struct arena *arena)
{
	if (amount > 0)
		*list_add(arena, rows) = (struct tally_row){ key, party, amount, row, amount };
}

void tally_add(tally *rows, struct finding_party party, double amount, const void *row,
	       struct arena *arena)
{
	tally_add_under(rows, text_hash(party.name), party, amount, row, arena);
}

static int heaviest_first(const void *left, const void *right)
{
	const struct tally_row *a = left, *b = right;

	return a->amount != b->amount	      ? COMPARE(b->amount, a->amount)
	       : a->party.pid != b->party.pid ? COMPARE(a->party.pid, b->party.pid)
					      : COMPARE(a->key, b->key);
}

static int by_key(const void *left, const void *right)
{
	const struct tally_row *a = left, *b = right;

	return a->key != b->key ? COMPARE(a->key, b->key) : heaviest_first(a, b);
}

static int by_key_and_pid(const void *left, const void *right)
{
	const struct tally_row *a = left, *b = right;

	return a->key == b->key && a->party.pid != b->party.pid
		       ? COMPARE(a->party.pid, b->party.pid)
		       : by_key(a, b);
}

static bool are_namesakes(const struct finding_party *a, const struct finding_party *b)
{
	return a->pid != b->pid && text_hash(a->name) == text_hash(b->name);
}

/* Neighbours go into the first of them, which the order has made the heaviest. */
static void join(tally *rows, bool across_processes)
{
	size_t kept = 0;

	list_each(row, rows) {
		struct tally_row *last = kept ? &rows->v[kept - 1] : NULL;

		if (!last || last->key != row->key ||
		    (!across_processes && last->party.pid != row->party.pid)) {
			rows->v[kept++] = *row;
			continue;
		}
		last->party.namesakes += are_namesakes(&last->party, &row->party);
		last->amount += row->amount;
		last->own += across_processes ? 0 : row->amount;
	}
	rows->n = kept;
}

double tally_rank(tally *rows)
{
	double sum = 0;

	list_sort(rows, by_key_and_pid);
	join(rows, false);
	list_sort(rows, by_key);
	join(rows, true);
	list_sort(rows, heaviest_first);
	list_each(row, rows) {
		sum += row->amount;
		if (row->own >= SOLE_SHARE * row->amount)
			row->party.namesakes = 0;
	}
	return sum;
}
