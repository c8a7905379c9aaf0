#include "report/tasks/tree.h"

#include "model/groups.h"

#define CGROUPS_MAX 65536 /* beyond so many rows, none is added for a cgroup with no task */

struct tree {
	entry_list nodes;
	int_list parents; /* of each node, as a place among them; NONE at the top */
	const struct listing *listing;
	struct arena *arena;

	int *order;	  /* the nodes by parent, and then as they are to be shown */
	int *first_child; /* of each node, as a place in `order`; NONE if it has none */
	entry_list rows;
};

/* A node that is too far from the top, as one in a circle is, becomes a top itself. */
static void bound_depth(struct tree *tree)
{
	list_each(parent, &tree->parents) {
		int above = *parent;

		for (int depth = 0; above != NONE && depth < TREE_DEPTH_MAX; depth++)
			above = tree->parents.v[above];
		if (above != NONE)
			*parent = NONE;
	}
}

static void sum_branches(struct tree *tree)
{
	const struct task_entry *own =
		arena_copy(tree->arena, tree->nodes.v, tree->nodes.n * sizeof(*own));

	list_each(node, &tree->nodes)
		node->count = node->processes;
	for (size_t place = 0; place < tree->nodes.n; place++)
		for (int above = tree->parents.v[place]; above != NONE && own[place].has_tasks;
		     above = tree->parents.v[above])
			entry_add(&tree->nodes.v[above], &own[place]);
}

static int by_parent(const void *left, const void *right, void *context)
{
	const struct tree *tree = context;
	int a = *(const int *)left, b = *(const int *)right;
	int order = COMPARE(tree->parents.v[a], tree->parents.v[b]);

	return order ? order
		     : column_order(&tree->nodes.v[a], &tree->nodes.v[b], (void *)tree->listing);
}

static const char *twig(bool goes_on, bool is_own)
{
	static const char *const lines[2][2][2] = { { { "  ", "`-" }, { "| ", "|-" } },
						    { { "  ", "└ " }, { "│ ", "├ " } } };

	return lines[text_has_unicode()][goes_on][is_own];
}

static bool is_child_of(const struct tree *tree, int place, int parent)
{
	return place != NONE && (size_t)place < tree->nodes.n &&
	       tree->parents.v[tree->order[place]] == parent;
}

/* `trunk` is the lines that pass by these children. */
static void list_children(struct tree *tree, int parent, int first, const char *trunk)
{
	for (int place = first; is_child_of(tree, place, parent); place++) {
		int node = tree->order[place], children = tree->first_child[node];
		bool goes_on = is_child_of(tree, place + 1, parent);
		struct task_entry row = tree->nodes.v[node];

		if (children != NONE && row.task.pid != NONE)
			row.subject =
				(struct subject){ NONE, NONE, NONE,
						  group_make(GROUP_BRANCH, (uint64_t)row.task.pid,
							     row.task.comm) };
		row.has_branch = children != NONE;
		row.is_closed = children != NONE && tree->listing->closed &&
				map_find(tree->listing->closed, &row.subject.group.id);
		if (parent != NONE)
			row.twigs = arena_printf(tree->arena, "%s%s", trunk, twig(goes_on, true));
		*list_add(tree->arena, &tree->rows) = row;
		if (children != NONE && !row.is_closed)
			list_children(tree, node, children,
				      parent == NONE ? ""
						     : arena_printf(tree->arena, "%s%s", trunk,
								    twig(goes_on, false)));
	}
}

static entry_list lay_out(struct tree *tree)
{
	int count = (int)tree->nodes.n;

	bound_depth(tree);
	sum_branches(tree);
	tree->order = arena_alloc(tree->arena, tree->nodes.n * sizeof(int));
	tree->first_child = arena_alloc(tree->arena, tree->nodes.n * sizeof(int));
	for (int node = 0; node < count; node++) {
		tree->order[node] = node;
		tree->first_child[node] = NONE;
	}
	qsort_r(tree->order, tree->nodes.n, sizeof(int), by_parent, tree);
	for (int place = count - 1; place >= 0; place--)
		if (tree->parents.v[tree->order[place]] != NONE)
			tree->first_child[tree->parents.v[tree->order[place]]] = place;
	list_children(tree, NONE, 0, "");
	return tree->rows;
}

entry_list tree_of_processes(entry_list processes, const struct map *parents,
			     const struct listing *listing, struct arena *arena)
{
	struct tree tree = { processes, .listing = listing, .arena = arena };
	struct map places = MAP_OF(int, int); /* by pid */

	list_each(node, &tree.nodes)
		if (node->task.pid != NONE)
			*(int *)map_get(&places, &node->task.pid) = (int)(node - tree.nodes.v);
	list_each(node, &tree.nodes) {
		int pid = node->task.pid == NONE ? parents_above(parents, &node->task)
						 : node->task.ppid;

		for (int depth = 0;
		     pid != NONE && !map_find(&places, &pid) && depth < TREE_DEPTH_MAX; depth++)
			pid = parents_next(parents, pid);

		const int *place = map_find(&places, &pid);

		*list_add(arena, &tree.parents) = place ? *place : NONE;
	}
	map_clear(&places);
	return tree.parents.n ? lay_out(&tree) : processes;
}

/* The node of the cgroup that is so many bytes of `path`. `parent` is for one that is new. */
static int cgroup_node(struct tree *tree, struct map *places, const char *path, size_t length,
		       int parent)
{
	uint64_t id = text_hash_start(path, length);
	int *place = map_get(places, &id); /* 1 more */

	if (!*place || !tree->nodes.v) {
		const char *whole = arena_printf(tree->arena, "%.*s", (int)length, path);
		const char *slash = strrchr(whole, '/');

		*list_add(tree->arena, &tree->nodes) =
			entry_of_group(group_make(GROUP_CGROUP_BRANCH, id, whole),
				       slash && slash[1] ? slash + 1 : whole);
		*list_add(tree->arena, &tree->parents) = parent;
		*place = (int)tree->nodes.n;
	}
	return *place - 1;
}

entry_list tree_of_cgroups(entry_list cgroups, const struct listing *listing, struct arena *arena)
{
	struct tree tree = { .listing = listing, .arena = arena };
	struct map places = MAP_OF(uint64_t, int);

	list_each(cgroup, &cgroups) {
		const char *path = cgroup->label;
		int node = path[0] == '/' ? cgroup_node(&tree, &places, path, 1, NONE) : NONE;
		size_t end = 0;

		for (int depth = 1;
		     path[end] && depth < TREE_DEPTH_MAX && tree.nodes.n < CGROUPS_MAX; depth++) {
			end += 1 + strcspn(path + end + 1, "/");
			node = cgroup_node(&tree, &places, path, end, node);
		}
		node = cgroup_node(&tree, &places, path, strlen(path), node);
		entry_add(&tree.nodes.v[node], cgroup);
		tree.nodes.v[node].own_pct = cgroup->cpu_pct;
		if (!cgroup->task.cgroup) /* the row of those whose cgroup is not known */
			tree.nodes.v[node].subject = cgroup->subject;
	}
	map_clear(&places);
	return tree.parents.n ? lay_out(&tree) : cgroups;
}
