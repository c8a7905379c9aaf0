#include "model/stacks/section.h"

#include "model/section.h"

#define SUM_STACK_BOUNDS ((struct stack_bounds){ 150000, 400000, 100000, 16 << 20 })

/* What a row can give up, from the least loss to the greatest. */
enum { SHED_THREAD, SHED_PROCESS, SHED_CALLERS, SHED_FUNCTION, SHED_ALL };

static bool can_shed(const struct stack_sets *stacks, const struct stack *row, int what)
{
	switch (what) {
	case SHED_THREAD:
		return row->tid != NONE || row->cpu != NONE;
	case SHED_PROCESS:
		return row->pid != NONE;
	case SHED_CALLERS:
		return row->call != NONE && stacks->calls.v[row->call].caller != NONE;
	case SHED_FUNCTION:
		return row->call != NONE;
	default:
		return true;
	}
}

static void shed(struct frame_sum *sum, struct stack *row, int what)
{
	if (what == SHED_THREAD) {
		row->tid = row->cpu = NONE;
	} else if (what == SHED_PROCESS) {
		row->pid = row->tid = row->cpu = NONE;
	} else if (what == SHED_ALL) {
		*row =
			(struct stack){ NONE,		NONE, NONE,
					CUT_TABLE_FULL, NONE, .weight = row->weight };
	} else {
		row->cut = CUT_TABLE_FULL;
		row->call = what == SHED_FUNCTION
				    ? NONE
				    : stacks_call(sum, NONE,
						  sum->frame.stacks.calls.v[row->call].function);
	}
}

static bool has_too_many_frames(const struct stack_sets *stacks, struct stack_bounds bounds)
{
	size_t bytes = 0;

	list_each(function, &stacks->functions)
		bytes += strlen(function->name) + strlen(function->file);
	return stacks->calls.n > bounds.calls || stacks->functions.n > bounds.functions ||
	       bytes > bounds.name_bytes;
}

static int lightest_first(const void *a, const void *b)
{
	return COMPARE(weight_size(((const struct stack *)a)->weight),
		       weight_size(((const struct stack *)b)->weight));
}

/* The lighter half of the rows that can do so give up one thing. */
static void shed_lighter_half(struct frame_sum *sum, stack_list *rows, bool frames)
{
	const struct stack_sets *stacks = &sum->frame.stacks;
	/* To make rows fewer, a step is worth its loss only if many can take it. */
	size_t able = 0, least = frames ? 1 : rows->n / 8 + 1;
	int what = frames ? SHED_CALLERS : SHED_THREAD;

	for (;; what++, able = 0) {
		list_each(row, rows)
			able += can_shed(stacks, row, what);
		if (able >= least || what == SHED_ALL)
			break;
	}
	list_sort(rows, lightest_first);
	able = able / 2 + 1;
	list_each(row, rows) {
		if (able && can_shed(stacks, row, what)) {
			shed(sum, row, what);
			able--;
		}
	}
}

/* The weights of two sets cannot be compared, so the one with the most to give up goes first. */
bool stacks_shed(struct frame_sum *sum, struct stack_bounds bounds)
{
	struct stack_sets *stacks = &sum->frame.stacks;
	bool frames = has_too_many_frames(stacks, bounds);
	stack_list *longest = &stacks->of[stacks->first].rows;
	size_t rows = 0, most = 0;

	stack_sets_each(of, stacks) {
		size_t count = 0;

		list_each(row, &stacks->of[of].rows)
			count += !frames || row->call != NONE;
		rows += stacks->of[of].rows.n;
		longest = count > most ? &stacks->of[of].rows : longest;
		most = MAX(most, count);
	}
	if (!frames && rows <= bounds.rows)
		return false;
	shed_lighter_half(sum, longest, frames);
	return true;
}

static void merge(struct frame_sum *sum, const struct frame *part)
{
	stacks_merge(sum, &part->stacks);
}

static bool thin(struct frame_sum *sum, const struct thinning *thinning)
{
	return stacks_shed(sum, SUM_STACK_BOUNDS);
}

const struct section stacks_section = { .merge = merge, .thin = thin };
