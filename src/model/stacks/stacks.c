#include "model/stacks/stacks.h"

#include <assert.h>

#include "model/section.h"

#define STACK_KIND_NAME(id, name, ...) name,
#define STACK_KIND_ROW(id, name, ...) { __VA_ARGS__ },

const char *const stack_kind_names[STACKS_KINDS + 1] = { STACK_KINDS(STACK_KIND_NAME) };
const struct stack_kind stack_kinds[STACKS_KINDS] = { STACK_KINDS(STACK_KIND_ROW) };

const char *const cut_words[CUT_CAUSES] = {
	[CUT_NOT_READ] = "file still loading", [CUT_NO_TABLE] = "no unwind info",
	[CUT_TOO_DEEP] = "too deep",	       [CUT_NOT_PRESENT] = "stack paged out",
	[CUT_TABLE_FULL] = "out of room",      [CUT_UNSURE] = "may lack a caller",
	[CUT_SHED] = "skipped for load",
};

const char *const cut_names[CUT_CAUSES + 1] = {
	[CUT_NOT_READ] = "not_read",
	[CUT_NO_TABLE] = "no_table",
	[CUT_TOO_DEEP] = "too_deep",
	[CUT_NOT_PRESENT] = "not_present",
	[CUT_TABLE_FULL] = "table_full",
	[CUT_UNSURE] = "unsure",
	[CUT_SHED] = "shed",
};

enum { AMONG_FUNCTIONS, AMONG_CALLS, AMONG_LATE, AMONG_ROWS, AMONG_BITS = 4 };
static_assert(AMONG_ROWS + STACKS_KINDS <= 1 << AMONG_BITS, "each set has its rows");

/* As sum_place(), with a key a third of the size, since these lists are the longest by far. */
static size_t place_among(struct frame_sum *sum, unsigned list, uint64_t first, uint64_t second,
			  size_t next)
{
	struct map *places = &sum->stack_places;

	if (!places->key_size)
		*places = MAP_OF(uint64_t[2], size_t);

	size_t known = places->count,
	       *place = map_get(places, (uint64_t[2]){ first, second << AMONG_BITS | list });

	return places->count > known ? (*place = next) : *place;
}

/* The rows of a level that has been replaced must not be found again. */
static uint64_t generation_of(const struct frame_sum *sum, int of)
{
	return stack_kinds[of].is_level ? sum->frame.stacks.replaced : 0;
}

int stacks_function(struct frame_sum *sum, const struct function *function)
{
	struct stack_sets *stacks = &sum->frame.stacks;
	size_t place =
		place_among(sum, AMONG_FUNCTIONS, function_key(function), 0, stacks->functions.n);

	if (place == stacks->functions.n) {
		struct function copy = function_copy(*function, &sum->arena);

		*list_add(&sum->arena, &stacks->functions) = copy;
	}
	return (int)place;
}

int stacks_call(struct frame_sum *sum, int caller, int function)
{
	struct stack_sets *stacks = &sum->frame.stacks;
	size_t place =
		place_among(sum, AMONG_CALLS, key_pair(caller, function), 0, stacks->calls.n);

	if (place == stacks->calls.n)
		*list_add(&sum->arena, &stacks->calls) = (struct stack_call){ caller, function };
	return (int)place;
}

void stacks_name_late(struct frame_sum *sum, struct late_name late)
{
	late_list *list = &sum->frame.stacks.late;
	size_t place = place_among(sum, AMONG_LATE, late.id, 0, list->n);

	*(place == list->n ? list_add(&sum->arena, list) : &list->v[place]) = late;
}

static void add_to_counts(struct stack_counts *counts, const struct stack *stack)
{
	weight_add(&counts->all, stack->weight);
	*(stack->cut == NONE ? &counts->whole : &counts->cut[stack->cut]) += stack->weight.count;
}

struct stack_set *stack_set_begin(struct stack_set *set, int of)
{
	assert(of >= 0 && of < STACKS_KINDS);
	set->counts.known = true;
	set->counts.of = of;
	return set;
}

void stacks_count(struct frame_sum *sum, int of, const struct stack *stack)
{
	struct stack_set *stacks = stack_set_begin(&sum->frame.stacks.of[of], of);
	uint64_t who =
		text_hash(stack->comm) + key_pair(stack->pid, stack->tid) * 0x9e3779b97f4a7c15;
	uint64_t what = key_pair((stack->cpu + 1) * 8 + stack->cut + 1, stack->call);
	size_t place = place_among(sum, AMONG_ROWS + (unsigned)of, who + generation_of(sum, of),
				   what, stacks->rows.n);

	assert(stack->call < (int)sum->frame.stacks.calls.n);
	if (place == stacks->rows.n)
		*list_add(&sum->arena, &stacks->rows) = *stack;
	else
		weight_add(&stacks->rows.v[place].weight, stack->weight);
	add_to_counts(&stacks->counts, stack);
}

static void mark_needed(int *calls, const struct stack_sets *part, int call)
{
	for (; call != NONE && !calls[call]; call = part->calls.v[call].caller)
		calls[call] = true;
}

/* For each call of the part that is needed, its place in the sum. The caller frees it. */
static int *merge_calls(struct frame_sum *sum, const struct stack_sets *part)
{
	int *calls = xcalloc(part->calls.n, sizeof(int));
	int *functions = xcalloc(part->functions.n, sizeof(int)); /* each 1 more, or 0 */

	stack_sets_each(of, part)
		list_each(row, &part->of[of].rows)
			mark_needed(calls, part, row->call);
	list_each(late, &part->late)
		mark_needed(calls, part, late->call);
	for (size_t i = 0; i < part->calls.n; i++) {
		const struct stack_call *call = &part->calls.v[i];

		if (!calls[i])
			continue;
		if (!functions[call->function])
			functions[call->function] =
				stacks_function(sum, &part->functions.v[call->function]) + 1;
		calls[i] = stacks_call(sum, call->caller == NONE ? NONE : calls[call->caller],
				       functions[call->function] - 1);
	}
	free(functions);
	return calls;
}

void stacks_merge(struct frame_sum *sum, const struct stack_sets *part)
{
	if (stack_sets_first(part) == NONE)
		return;

	int *calls = merge_calls(sum, part);

	stack_sets_each(of, part) {
		struct stack_set *set = &sum->frame.stacks.of[of];

		if (stack_kinds[of].is_level && set->rows.n) {
			set->rows.n = 0;
			set->counts = (struct stack_counts){ 0 };
			sum->frame.stacks.replaced++;
		}
		stack_set_begin(set, of)->seconds += part->of[of].seconds;
		list_each(row, &part->of[of].rows) {
			struct stack moved = *row;

			moved.call = row->call == NONE ? NONE : calls[row->call];
			stacks_count(sum, of, &moved);
		}
	}
	list_each(late, &part->late)
		stacks_name_late(sum, (struct late_name){ late->id, calls[late->call],
							  late->is_stack, late->cut });
	if (part->note)
		sum->frame.stacks.note = sum_text(sum, sum->frame.stacks.note, part->note);
	sum->frame.stacks.first = part->first;
	free(calls);
}

int stack_sets_first(const struct stack_sets *sets)
{
	return sets->of[sets->first].counts.known ? sets->first
						  : stack_sets_next(sets, sets->first);
}

int stack_sets_next(const struct stack_sets *sets, int after)
{
	for (int of = after == sets->first ? 0 : after + 1; of < STACKS_KINDS; of++)
		if (of != sets->first && sets->of[of].counts.known)
			return of;
	return NONE;
}

struct stacks stacks_of_kind(const struct stack_sets *sets, int of)
{
	assert(of >= NONE && of < STACKS_KINDS);
	if (of == NONE || !sets->of[of].counts.known)
		return (struct stacks){ .counts.of = of == NONE ? STACKS_OF_CPU : of };

	const struct stack_set *set = &sets->of[of];

	return (struct stacks){ set->counts, set->seconds, sets->functions,
				sets->calls, set->rows,	   sets->late };
}

void stack_sets_put(struct stack_sets *sets, const struct stacks *stacks)
{
	assert(stacks->counts.of >= 0 && stacks->counts.of < STACKS_KINDS);
	assert(!stacks->counts.known || stacks->calls.v == sets->calls.v);
	sets->of[stacks->counts.of] =
		(struct stack_set){ stacks->counts, stacks->seconds, stacks->rows };
}

struct stack_sets stack_sets_of(const struct stacks *stacks)
{
	struct stack_sets sets = { stacks->functions, stacks->calls, .first = stacks->counts.of,
				   .late = stacks->late };

	stack_sets_put(&sets, stacks);
	return sets;
}

void stack_counts_add(struct stack_counts *sum, const struct stack_counts *part)
{
	if (!part->known)
		return;
	sum->known = true;
	sum->of = part->of;
	weight_add(&sum->all, part->all);
	sum->whole += part->whole;
	for (int cause = 0; cause < CUT_CAUSES; cause++)
		sum->cut[cause] += part->cut[cause];
}

void stacks_recount(struct stacks *stacks)
{
	stacks->counts = (struct stack_counts){ stacks->counts.known, stacks->counts.of };
	list_each(row, &stacks->rows)
		add_to_counts(&stacks->counts, row);
}

int stacks_path(const stack_call_list *calls, int call, int functions[STACK_DEPTH_MAX])
{
	int depth = 0;

	for (; call != NONE && depth < STACK_DEPTH_MAX; call = calls->v[call].caller)
		functions[depth++] = calls->v[call].function;
	return depth;
}

struct stack_sets stack_sets_copy(const struct stack_sets *sets, struct arena *arena)
{
	struct stack_sets copy = *sets;

	list_detach(arena, &copy.functions);
	list_detach(arena, &copy.calls);
	for (int of = 0; of < STACKS_KINDS; of++)
		list_detach(arena, &copy.of[of].rows);
	list_detach(arena, &copy.late);
	list_each(function, &copy.functions)
		*function = function_copy(*function, arena);
	copy.note = arena_strdup(arena, copy.note);
	return copy;
}
