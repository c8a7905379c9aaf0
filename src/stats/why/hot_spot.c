#include "stats/why/hot_spot.h"

#include "model/stacks/detail.h"
#include "stats/findings/own_code.h"
#include "stats/shares.h"

/* A function is named if even the low end of its margin has so much. */
#define LEAST_PCT 5

static struct stacks stacks_as_shown(const struct query *query, int of)
{
	struct stacks all = stacks_of_kind(&query->frame->stacks, of);
	struct stack_detail detail = { .lines = true };

	if (!all.counts.known || of != STACKS_OF_CPU)
		return all.counts.known ? stacks_in_detail(&all, detail, query->arena) : all;
	if (!query->cpu_stacks->counts.known)
		*query->cpu_stacks = stacks_in_detail(&all, detail, query->arena);
	return *query->cpu_stacks;
}

static bool is_of(const struct query *query, const struct stack *stack,
		  const struct finding_party *party)
{
	if (party->tid != NONE)
		return stack->tid == party->tid;
	if (party->pid != NONE && !party->namesakes)
		return stack->pid == party->pid;

	struct finding_party own = query_party(query, stack->pid, stack->comm);

	return parties_share_name(&own, party);
}

/* A script's function says more to its author than the native code that it has called. */
static const struct function *innermost_own(const struct stacks *stacks, const struct stack *stack)
{
	int path[STACK_DEPTH_MAX], depth = stacks_path(&stacks->calls, stack->call, path);
	const struct function *native = NULL, *user = NULL;

	for (int i = 0; i < depth; i++) {
		const struct function *function = &stacks->functions.v[path[i]];

		if (!user && !function_in_kernel(function))
			user = function;
		if (!function_is_own_code(function))
			continue;
		if (function_is_scripted(function))
			return function;
		native = native ? native : function;
	}
	return native ? native : user;
}

static const char *line_of(const struct function *function, struct arena *arena)
{
	return function && function->line && function->source
		       ? arena_printf(arena, "%s:%d", basename(function->source), function->line)
		       : NULL;
}

struct hot_spot hot_spot_of(const struct query *query, const struct finding_party *party, int of)
{
	struct stacks stacks = stacks_as_shown(query, of);
	struct weight all = { 0 }, part = { 0 };
	struct arena *arena = query->arena;
	tally functions = { 0 }, lines = { 0 };

	list_detach(arena, &stacks.rows);
	/* Until its interpreter has been read, a script's samples would all be the interpreter's.
	 */
	list_keep(stack, &stacks.rows, stack->cut != CUT_NOT_READ && is_of(query, stack, party));
	list_each(stack, &stacks.rows) {
		const struct function *own = innermost_own(&stacks, stack);

		weight_add(&all, stack->weight);
		if (own)
			tally_add_under(&functions, function_identity(own), NO_PARTY,
					(double)weight_size(stack->weight), own, arena);
	}
	tally_rank(&functions);
	if (!functions.n)
		return (struct hot_spot){ 0 };
	list_each(stack, &stacks.rows) {
		const struct function *own = innermost_own(&stacks, stack);

		if (!own || function_identity(own) != functions.v->key)
			continue;
		weight_add(&part, stack->weight);
		tally_add_under(&lines, function_key(own), NO_PARTY,
				(double)weight_size(stack->weight), own, arena);
	}
	tally_rank(&lines);

	struct hot_spot spot = {
		((const struct function *)functions.v->row)->name,
		line_of(tally_first(&lines).row, arena),
		weight_percent(part, all),
		of == STACKS_OF_CPU ? weight_margin(part, all) : weight_margin_of_bytes(part, all),
	};

	return spot.pct - spot.margin >= LEAST_PCT ? spot : (struct hot_spot){ 0 };
}

/* One process is known by its id, so this needs nothing else of a query. */
struct hot_spot hot_spot_in(const struct frame *frame, int pid, int of, struct arena *arena)
{
	struct query query = { frame, .cpu_stacks = arena_alloc(arena, sizeof(struct stacks)),
			       .arena = arena };

	return hot_spot_of(&query, &(struct finding_party){ pid, NONE, NONE }, of);
}
