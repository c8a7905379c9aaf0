#include "model/stacks/section.h"

#include "model/section.h"
#include "model/stacks/detail.h"

#define SUM_STACK_BOUNDS ((struct stack_bounds){ 150000, 400000, 100000, 16 << 20 })
#define REPLACED_MAX 16
#define LATE_NAMES_MAX 20000 /* that a sum keeps apart from its stacks */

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

bool stacks_pass(const struct stack_sets *stacks, struct stack_bounds bounds)
{
	size_t bytes = 0;

	list_each(function, &stacks->functions)
		bytes += strlen(function->name) + strlen(function->file) +
			 (function->source ? strlen(function->source) : 0);
	return stacks->calls.n > bounds.calls || stacks->functions.n > bounds.functions ||
	       bytes > bounds.name_bytes;
}

/* What all rows give up, from the least loss to the greatest, before any gives up a caller. */
enum { DETAIL_PLUMBING, DETAIL_CALLERS_LINES, DETAIL_LINES, DETAILS };

static int without_detail(struct frame_sum *sum, int call, int what)
{
	const struct stack_sets *stacks = &sum->frame.stacks;
	int path[STACK_DEPTH_MAX], place = NONE;

	for (int depth = stacks_path(&stacks->calls, call, path); depth--;) {
		struct function function = stacks->functions.v[path[depth]];

		if (function.plumbing && !function.pending)
			continue;
		if ((function.line || function.pending) &&
		    what >= (depth ? DETAIL_CALLERS_LINES : DETAIL_LINES)) {
			function = function_without_line(function);
			path[depth] = stacks_function(sum, &function);
		}
		place = stacks_call(sum, place, path[depth]);
	}
	return place;
}

/* Returns whether any row had some. */
static bool shed_detail(struct frame_sum *sum)
{
	struct stack_sets *stacks = &sum->frame.stacks;
	bool any = false, changed = false;

	list_each(function, &stacks->functions)
		any |= function->plumbing || function->line || function->pending;
	for (int what = 0; any && what < DETAILS && !changed; what++) {
		stack_sets_each(of, stacks) {
			list_each(row, &stacks->of[of].rows) {
				int call = without_detail(sum, row->call, what);

				changed |= call != row->call;
				row->call = call;
			}
		}
	}
	return changed;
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
	bool frames = stacks_pass(stacks, bounds);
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
	/* Late names are not its to give up. */
	if (frames ? !most : rows <= bounds.rows)
		return false;
	if (!frames || !shed_detail(sum))
		shed_lighter_half(sum, longest, frames);
	return true;
}

static void merge(struct frame_sum *sum, const struct frame *part)
{
	stacks_merge(sum, &part->stacks);
}

static bool thin(struct frame_sum *sum, const struct thinning *thinning)
{
	const struct stack_sets *stacks = &sum->frame.stacks;

	/* To rebuild the sum drops the calls that only earlier levels had. */
	if (stacks->replaced > REPLACED_MAX ||
	    (stacks->replaced && stacks_pass(stacks, SUM_STACK_BOUNDS)))
		return true;
	if (stacks->late.n &&
	    (stacks->late.n > LATE_NAMES_MAX || stacks_pass(stacks, SUM_STACK_BOUNDS))) {
		stacks_settle(sum);
		return true;
	}
	return stacks_shed(sum, SUM_STACK_BOUNDS);
}

const struct section stacks_section = { .merge = merge, .thin = thin };
