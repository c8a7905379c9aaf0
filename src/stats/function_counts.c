#include "stats/function_counts.h"

#include "base/text.h"
#include "stats/flame.h"

/* A count, with the last row that went into it. */
struct counted_once {
	struct function_count count;
	const struct stack *last;
};

static void count_once(struct counted_once *counter, const struct stack *row, bool is_innermost)
{
	if (counter->last != row)
		weight_add(&counter->count.total, row->weight);
	if (is_innermost)
		weight_add(&counter->count.own, row->weight);
	counter->last = row;
}

static int most_total_first(const void *left, const void *right)
{
	const struct function_count *a = left, *b = right;
	int order = COMPARE(weight_size(b->total), weight_size(a->total));

	if (a->relation != b->relation)
		return COMPARE(a->relation, b->relation);
	return order ? order : strcmp(a->function->name, b->function->name);
}

static int most_own_first(const void *left, const void *right)
{
	const struct function_count *a = left, *b = right;
	int order = COMPARE(weight_size(b->own), weight_size(a->own));

	return order ? order : most_total_first(left, right);
}

/* Takes those that have counted anything, from a run of counters for each relation, and frees it.
 */
static function_count_list gather(const struct stacks *stacks, struct counted_once *counters,
				  struct arena *arena)
{
	function_count_list list = { 0 };

	for (size_t i = 0; i < stacks->functions.n * RELATIONS; i++) {
		struct function_count count = counters[i].count;

		count.function = &stacks->functions.v[i / RELATIONS];
		count.relation = (int)(i % RELATIONS);
		if (count.total.count)
			*list_add(arena, &list) = count;
	}
	free(counters);
	return list;
}

function_count_list function_counts(const struct stacks *stacks, const char *search, bool by_total,
				    struct arena *arena)
{
	struct counted_once(*counters)[RELATIONS] = xcalloc(stacks->functions.n, sizeof(*counters));
	int path[STACK_DEPTH_MAX];

	list_each(row, &stacks->rows)
		for (int i = stacks_path(&stacks->calls, row->call, path); i--;)
			count_once(&counters[path[i]][RELATION_ITSELF], row, !i);

	function_count_list list = gather(stacks, *counters, arena);

	list_keep(count, &list,
		  !*search || flame_matches(function_label(count->function, arena), search));
	list_sort(&list, by_total ? most_total_first : most_own_first);
	return list;
}

function_count_list function_relatives(const struct stacks *stacks, uint64_t key,
				       struct arena *arena)
{
	struct counted_once(*counters)[RELATIONS] = xcalloc(stacks->functions.n, sizeof(*counters));
	int path[STACK_DEPTH_MAX], wanted = NONE;

	for (size_t i = 0; i < stacks->functions.n; i++)
		wanted = function_key(&stacks->functions.v[i]) == key ? (int)i : wanted;
	list_each(row, &stacks->rows) {
		int depth = stacks_path(&stacks->calls, row->call, path);

		for (int i = 0; i < depth; i++) {
			if (path[i] != wanted)
				continue;
			count_once(&counters[wanted][RELATION_ITSELF], row, !i);
			if (i + 1 < depth)
				count_once(&counters[path[i + 1]][RELATION_CALLER], row, false);
			if (i)
				count_once(&counters[path[i - 1]][RELATION_CALLEE], row, i == 1);
		}
	}

	function_count_list list = gather(stacks, *counters, arena);

	/* In the stacks that a caller is listed for, it is never the one that runs. */
	list_each(count, &list)
		if (count->relation == RELATION_CALLER)
			count->own = (struct weight){ UNKNOWN };
	list_sort(&list, most_total_first);
	return list;
}

function_count_list function_lines(const struct stacks *stacks, uint64_t identity,
				   struct arena *arena)
{
	function_count_list list = function_counts(stacks, "", true, arena);

	list_keep(count, &list, function_identity(count->function) == identity);
	return list;
}
