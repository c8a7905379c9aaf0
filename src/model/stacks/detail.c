#include "model/stacks/detail.h"

#define NOT_YET (NONE - 1)
#define UNFINISHED_MAX 100000

/* Copies stacks into a sum. */
struct stack_copier {
	const struct stacks *from;
	struct stack_detail detail;
	struct frame_sum *to;
	struct map late;  /* by id */
	int *functions;	  /* for each of `from`, 1 more than its place in the sum, or 0 */
	int *calls;	  /* their places in the sum, or NOT_YET */
	LIST(int) depths; /* of the sum's calls */
};

static const struct late_name *late_for(const struct stack_copier *copier, int call)
{
	const struct stacks *from = copier->from;
	uint64_t id = from->functions.v[from->calls.v[call].function].pending;

	return id ? map_find(&copier->late, &id) : NULL;
}

static int depth_of(const struct stack_copier *copier, int call)
{
	return call == NONE || !copier->depths.v ? 0 : copier->depths.v[call];
}

static int add_call(struct stack_copier *copier, int caller, int function)
{
	struct function shown = copier->from->functions.v[function];

	if ((shown.plumbing && !copier->detail.plumbing) ||
	    depth_of(copier, caller) == STACK_DEPTH_MAX)
		return caller;
	if (!copier->functions[function]) {
		shown = copier->detail.lines ? shown : function_without_line(shown);
		shown.pending = copier->detail.pending ? shown.pending : 0;
		copier->functions[function] = stacks_function(copier->to, &shown) + 1;
	}

	int call = stacks_call(copier->to, caller, copier->functions[function] - 1);
	int depth = depth_of(copier, caller) + 1;

	while (!copier->depths.v || copier->depths.n <= (size_t)call)
		list_add(NULL, &copier->depths);
	copier->depths.v[call] = depth;
	return call;
}

static int add_late_path(struct stack_copier *copier, int caller, int call)
{
	int path[STACK_DEPTH_MAX];

	for (int depth = stacks_path(&copier->from->calls, call, path); depth--;)
		caller = add_call(copier, caller, path[depth]);
	return caller;
}

/* It recurs no deeper than a stack is. */
static int copy_call(struct stack_copier *copier, int call)
{
	if (call == NONE || copier->calls[call] != NOT_YET)
		return call == NONE ? NONE : copier->calls[call];

	const struct stack_call *original = &copier->from->calls.v[call];
	const struct late_name *late = late_for(copier, call);
	int caller = copy_call(copier, original->caller);

	return copier->calls[call] = late && !late->is_stack
					     ? add_late_path(copier, caller, late->call)
					     : add_call(copier, caller, original->function);
}

static struct stack_copier copier_make(const struct stacks *from, struct stack_detail detail,
				       struct frame_sum *to)
{
	struct stack_copier copier = { from,
				       detail,
				       to,
				       MAP_OF(uint64_t, struct late_name),
				       xcalloc(from->functions.n, sizeof(int)),
				       xcalloc(from->calls.n, sizeof(int)) };

	list_each(late, &from->late)
		*(struct late_name *)map_get(&copier.late, &late->id) = *late;
	for (size_t i = 0; i < from->calls.n; i++)
		copier.calls[i] = NOT_YET;
	return copier;
}

static void copy_set(const struct stacks *from, struct stack_detail detail, struct frame_sum *to)
{
	struct stack_copier copier = copier_make(from, detail, to);

	stack_set_begin(&to->frame.stacks.of[from->counts.of], from->counts.of)->seconds =
		from->seconds;
	list_each(original, &from->rows) {
		struct stack row = *original;
		const struct late_name *late =
			row.call == NONE ? NULL : late_for(&copier, row.call);

		if (late && late->is_stack) {
			row.call = late->call;
			row.cut = late->cut;
		}
		row.call = copy_call(&copier, row.call);
		if (depth_of(&copier, row.call) == STACK_DEPTH_MAX && row.cut == NONE)
			row.cut = CUT_TOO_DEEP;
		stacks_count(to, from->counts.of, &row);
	}
	map_clear(&copier.late);
	free(copier.functions);
	free(copier.calls);
	free(copier.depths.v);
}

/* Of a sum that has nothing else. */
static void free_stacks(struct frame_sum *sum)
{
	arena_free(&sum->arena);
	map_clear(&sum->stack_places);
}

static bool has_more_detail(const struct stacks *stacks, struct stack_detail detail)
{
	list_each(function, &stacks->functions)
		if ((function->line && !detail.lines) || (function->plumbing && !detail.plumbing) ||
		    (function->pending && !detail.pending))
			return true;
	return stacks->late.n;
}

struct stacks stacks_in_detail(const struct stacks *stacks, struct stack_detail detail,
			       struct arena *arena)
{
	struct frame_sum sum = { 0 };

	if (!stacks->counts.known || !has_more_detail(stacks, detail))
		return *stacks;
	copy_set(stacks, detail, &sum);

	struct stack_sets copy = stack_sets_copy(&sum.frame.stacks, arena);

	free_stacks(&sum);
	return stacks_of_kind(&copy, stacks->counts.of);
}

void stacks_settle(struct frame_sum *sum)
{
	struct stack_sets *sets = &sum->frame.stacks;
	struct frame_sum settled = { .frame.stacks = { .first = sets->first, .note = sets->note } };

	stack_sets_each(of, sets) {
		struct stacks stacks = stacks_of_kind(sets, of);

		copy_set(&stacks, FULL_DETAIL, &settled);
	}
	*sets = (struct stack_sets){ 0 };
	map_clear(&sum->stack_places);
	stacks_merge(sum, &settled.frame.stacks);
	free_stacks(&settled);
}

void stack_tally_add(struct stack_tally *tally, const struct stack_sets *part)
{
	const struct stack_set *set = &part->of[part->first];
	struct stack_counts *counts = &tally->counts;

	if (!tally->unfinished.key_size)
		tally->unfinished = MAP_OF(uint64_t, uint64_t);
	if (set->counts.known && stack_kinds[part->first].is_level) {
		*counts = (struct stack_counts){ 0 };
		map_clear(&tally->unfinished);
	}
	stack_counts_add(counts, &set->counts);
	list_each(row, &set->rows) {
		uint64_t id = row->cut == CUT_NOT_READ && row->call != NONE
				      ? part->functions.v[part->calls.v[row->call].function].pending
				      : 0;

		if (id && tally->unfinished.count < UNFINISHED_MAX)
			*(uint64_t *)map_get(&tally->unfinished, &id) += row->weight.count;
	}
	list_each(late, &part->late) {
		uint64_t *count = late->is_stack ? map_find(&tally->unfinished, &late->id) : NULL;

		if (!count)
			continue;
		counts->cut[CUT_NOT_READ] -= *count;
		*(late->cut == NONE ? &counts->whole : &counts->cut[late->cut]) += *count;
		*count = 0;
	}
}

void stack_tally_free(struct stack_tally *tally)
{
	map_clear(&tally->unfinished);
}
