#include "model/command/lifetimes.h"

#include "model/section.h"

#define SUM_LIFETIMES_MAX 4096

static double length_of(const struct lifetime *lifetime)
{
	return (double)lifetime->end_ns - (double)lifetime->start_ns;
}

static int longest_first(const void *left, const void *right)
{
	return COMPARE(length_of(right), length_of(left));
}

void lifetimes_add(struct lifetimes *lifetimes, const struct lifetime *lifetime, size_t most,
		   struct arena *arena)
{
	struct lifetime copy = *lifetime;

	if (lifetimes->rows.n >= most) {
		list_sort(&lifetimes->rows, longest_first);
		lifetimes->rest += lifetimes->rows.n - most / 2;
		lifetimes->rows.n = most / 2;
	}
	if (copy.cmdline)
		copy.cmdline = arena_printf(arena, "%.*s", LIFETIME_WORDS_MAX, copy.cmdline);
	*list_add(arena, &lifetimes->rows) = copy;
}

static void merge(struct frame_sum *sum, const struct frame *part)
{
	sum->frame.lifetimes.rest += part->lifetimes.rest;
	list_each(lifetime, &part->lifetimes.rows)
		lifetimes_add(&sum->frame.lifetimes, lifetime, SUM_LIFETIMES_MAX, &sum->arena);
}

const struct section lifetimes_section = { .merge = merge };
