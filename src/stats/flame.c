#include "stats/flame.h"

#include "base/map.h"
#include "base/text.h"

struct stacks stacks_of_subject(const struct stacks *stacks, struct subject subject,
				uint64_t *untold, struct arena *arena)
{
	struct stacks part = *stacks;

	*untold = 0;
	if (subject_equal(subject, NO_SUBJECT))
		return part;
	memset(&part.rows, 0, sizeof(part.rows));
	list_each(row, &stacks->rows) {
		if (subject.cpu != NONE	  ? row->cpu == subject.cpu
		    : subject.tid != NONE ? row->tid == subject.tid
					  : row->pid == subject.pid)
			*list_add(arena, &part.rows) = *row;
		else if (row->cpu == NONE &&
			 (subject.cpu != NONE || row->pid == NONE || row->pid == subject.pid))
			*untold += row->weight.count;
	}
	stacks_recount(&part);
	return part;
}

struct stacks stacks_of_members(const struct stacks *stacks, const struct members *members,
				uint64_t *untold, struct arena *arena)
{
	struct stacks part = *stacks;

	*untold = 0;
	list_each(row, &stacks->rows)
		*untold += members_doubt(members, row->pid, row->comm) ? row->weight.count : 0;
	list_detach(arena, &part.rows);
	list_keep(row, &part.rows, members_have(members, row->pid, row->comm));
	stacks_recount(&part);
	return part;
}

/* One box of a stack. `id` tells it from its siblings. */
struct flame_step {
	const char *name;
	const struct function *function;
	int kind;
	uint64_t id;
};

struct flame_builder {
	struct map nodes; /* by path; the values are in their order */
	struct flame_step *functions;
	const char *cuts[CUT_CAUSES];
};

static struct flame_step step_of(const char *name, const struct function *function, int kind)
{
	return (struct flame_step){ name, function, kind,
				    (function ? function_key(function) : text_hash(name)) * 31 +
					    (uint64_t)kind };
}

static struct flame_node *node_at(const struct map *nodes, int place)
{
	return map_next(nodes, &(size_t){ (size_t)place });
}

static void weigh(struct flame_node *node, const struct stack *row)
{
	weight_add(&node->weight, row->weight);
	node->total += weight_size(row->weight);
}

/* Returns the child's place. Until the tree is whole, that is kept in its `first_child`. */
static int add_below(struct map *nodes, int parent, const struct flame_step *step,
		     const struct stack *row)
{
	static const struct flame_step rest = { "(too many to lay out)", NULL, FLAME_REST, 1 };
	struct flame_node above = *node_at(nodes, parent);
	uint64_t path = (above.path ^ above.path >> 29) * 0x9e3779b97f4a7c15 + step->id;

	if (nodes->count >= FLAME_NODES_MAX && step != &rest && !map_find(nodes, &path))
		return add_below(nodes, parent, &rest, row);

	struct flame_node *node = map_get(nodes, &path);

	if (!node->name)
		*node = (struct flame_node){ step->name,      step->function,
					     step->kind,      parent,
					     above.depth + 1, .first_child = (int)nodes->count - 1,
					     .path = path };
	weigh(node, row);
	return node->first_child;
}

static void add_row(struct flame_builder *builder, const struct stacks *stacks,
		    const struct stack *row, bool reversed)
{
	struct flame_step steps[STACK_DEPTH_MAX + 2];
	int path[STACK_DEPTH_MAX], depth = stacks_path(&stacks->calls, row->call, path), count = 0,
				   node = 0;

	steps[count++] = step_of(row->comm[0] ? row->comm : "[unknown]", NULL, FLAME_PROGRAM);
	if (row->cut != NONE)
		steps[count++] = step_of(builder->cuts[row->cut], NULL, FLAME_CUT);
	while (depth)
		steps[count++] = builder->functions[path[--depth]];
	weigh(node_at(&builder->nodes, 0), row);
	for (int i = 0; i < count; i++) {
		int place = reversed ? count - 1 - i : i;

		node = add_below(&builder->nodes, node, &steps[place], row);

		struct flame_node *added = node_at(&builder->nodes, node);

		if (place == count - 1 || added->kind == FLAME_REST)
			added->own += weight_size(row->weight);
		if (added->kind == FLAME_REST)
			return;
	}
}

static int by_parent_and_weight(const void *left, const void *right, void *nodes)
{
	const struct flame_node *a = (struct flame_node *)nodes + *(const int *)left;
	const struct flame_node *b = (struct flame_node *)nodes + *(const int *)right;

	if (a->parent != b->parent)
		return COMPARE(a->parent, b->parent);
	return a->total != b->total ? COMPARE(b->total, a->total) : strcmp(a->name, b->name);
}

/* Parents come first, so each has its start by the time that its children get theirs. */
static void arrange(struct flame *flame, struct arena *arena)
{
	struct flame_node *nodes = flame->nodes.v;
	int count = (int)flame->nodes.n - 1;

	flame->order = arena_alloc(arena, flame->nodes.n * sizeof(int));
	for (int i = 0; i < count; i++)
		flame->order[i] = i + 1;
	qsort_r(flame->order, (size_t)count, sizeof(int), by_parent_and_weight, nodes);
	for (int i = 0; i < count; i++) {
		struct flame_node *node = &nodes[flame->order[i]], *parent = &nodes[node->parent];
		const struct flame_node *before =
			parent->children++ ? &nodes[flame->order[i - 1]] : NULL;

		node->start = before ? before->start + before->total : parent->start;
		if (!before)
			parent->first_child = i;
	}
}

static int heaviest_first(const void *a, const void *b)
{
	return COMPARE(weight_size(((const struct stack *)b)->weight),
		       weight_size(((const struct stack *)a)->weight));
}

struct flame flame_build(const struct stacks *stacks, bool reversed, struct arena *arena)
{
	struct flame_builder builder = { MAP_OF(uint64_t, struct flame_node),
					 xcalloc(stacks->functions.n, sizeof(struct flame_step)) };
	struct flame flame = { 0 };
	struct stacks sorted = *stacks;

	for (size_t i = 0; i < stacks->functions.n; i++) {
		const struct function *function = &stacks->functions.v[i];

		builder.functions[i] =
			step_of(function_label(function, arena), function,
				function_in_kernel(function) ? FLAME_KERNEL : FLAME_USER);
	}
	for (int cause = 0; cause < CUT_CAUSES; cause++)
		builder.cuts[cause] = arena_printf(arena, "[cut: %s]", cut_words[cause]);
	*(struct flame_node *)map_get(&builder.nodes, &(uint64_t){ 0 }) =
		(struct flame_node){ "all", .parent = NONE };
	list_detach(arena, &sorted.rows);
	list_sort(&sorted.rows, heaviest_first);
	list_each(row, &sorted.rows)
		add_row(&builder, stacks, row, reversed);
	flame.nodes.n = flame.nodes.room = builder.nodes.count;
	flame.nodes.v = arena_alloc(arena, flame.nodes.n * sizeof(*flame.nodes.v));
	for (size_t i = 0; i < flame.nodes.n; i++)
		flame.nodes.v[i] = *node_at(&builder.nodes, (int)i);
	map_clear(&builder.nodes);
	free(builder.functions);
	arrange(&flame, arena);
	return flame;
}

int flame_find(const struct flame *flame, uint64_t path)
{
	list_each(node, &flame->nodes)
		if (node->path == path)
			return (int)(node - flame->nodes.v);
	return 0;
}

bool flame_matches(const char *name, const char *search)
{
	return *search && strcasestr(name, search);
}

struct weight stacks_matching(const struct stacks *stacks, const char *search)
{
	struct weight sum = { 0 };

	if (!*search)
		return sum;

	bool *functions = xcalloc(stacks->functions.n + stacks->calls.n, sizeof(bool));
	bool *calls = functions + stacks->functions.n, cuts[CUT_CAUSES];
	struct arena arena = { 0 };

	for (int cause = 0; cause < CUT_CAUSES; cause++)
		cuts[cause] =
			flame_matches(arena_printf(&arena, "[cut: %s]", cut_words[cause]), search);
	for (size_t i = 0; i < stacks->functions.n; i++)
		functions[i] =
			flame_matches(function_label(&stacks->functions.v[i], &arena), search);
	for (size_t i = 0; i < stacks->calls.n; i++) {
		const struct stack_call *call = &stacks->calls.v[i];

		calls[i] =
			functions[call->function] || (call->caller != NONE && calls[call->caller]);
	}
	list_each(row, &stacks->rows)
		if ((row->call != NONE && calls[row->call]) ||
		    (row->cut != NONE && cuts[row->cut]) || flame_matches(row->comm, search))
			weight_add(&sum, row->weight);
	arena_free(&arena);
	free(functions);
	return sum;
}
