#include "io/html/flames.h"

#include "report/diff/diff.h"
#include "report/stacks.h"

/* Of one graph. With these, all six kinds together are under 4 MB whatever their names. */
#define BOXES_MAX 6000
#define NAME_BYTES_MAX 300000
#define NAME_MAX_BYTES 300 /* of one */

static const char *const kind_names[] = {
	[FLAME_ALL] = "all", [FLAME_REST] = "cut",  [FLAME_PROGRAM] = "program",
	[FLAME_CUT] = "cut", [FLAME_USER] = "user", [FLAME_KERNEL] = "kernel",
};

static int heaviest_first(const void *left, const void *right)
{
	const struct flame_node *a = *(const struct flame_node *const *)left,
				*b = *(const struct flame_node *const *)right;

	/* Where they weigh the same, a parent is the earlier. */
	return a->total != b->total ? COMPARE(b->total, a->total) : COMPARE(a, b);
}

static const char *label_of(const struct flame_node *node, struct arena *arena)
{
	return arena_printf(arena, "%.*s", NAME_MAX_BYTES,
			    node->function ? function_label(node->function, arena) : node->name);
}

/* What a box has beside its place: its figures in words, and in a diff the sign of its change. */
typedef void box_teller(json *box, const struct flame_node *node, const void *source);

/* A box is [parent, name, kind, weight, figures]. The heaviest come first, and so each parent does.
 */
static void add_boxes(json *part, const struct flame *flame, box_teller *tell, const void *source,
		      struct arena *arena)
{
	json *graph = page_add(part, "flame", json_object_new_object());
	json *boxes = page_add(graph, "boxes", json_object_new_array());
	json *names = page_add(graph, "names", json_object_new_array());
	LIST(const struct flame_node *) order = { 0 };
	int *places = arena_alloc(arena, flame->nodes.n * sizeof(int));
	struct map known = MAP_OF(uint64_t, int); /* each name's place, and 1 more */
	size_t count = 0, bytes = 0;

	list_each(node, &flame->nodes)
		*list_add(arena, &order) = node;
	list_sort(&order, heaviest_first);
	for (; count < MIN(order.n, BOXES_MAX) && bytes < NAME_BYTES_MAX; count++) {
		const struct flame_node *node = order.v[count];
		const char *label = label_of(node, arena);
		int *name = map_get(&known, &(uint64_t){ text_hash(label) });
		json *box = page_add(boxes, NULL, json_object_new_array());

		if (!*name) {
			*name = (int)known.count;
			bytes += strlen(json_object_to_json_string(
				page_add(names, NULL, codec_string(label))));
		}
		places[node - flame->nodes.v] = (int)count;
		page_add_real(box, NULL, node->parent == NONE ? NONE : places[node->parent]);
		page_add_real(box, NULL, *name - 1);
		page_add_text(box, NULL, kind_names[node->kind]);
		page_add_real(box, NULL, real(node->total));
		tell(box, node, source);
	}
	if (count < order.n)
		page_add_note(part,
			      arena_printf(arena,
					   "%zu boxes of at most %.3f%% are left out, also of a "
					   "search. Their callers have their weight.",
					   order.n - count,
					   100 * real(order.v[count]->total) /
						   real(flame->nodes.v->total)));
	map_clear(&known);
}

static void tell_share(json *box, const struct flame_node *node, const void *source)
{
	const struct stack_counts *counts = source;
	struct line figures = stack_report_share(counts, node->weight);

	say(figures, ", %s",
	    stack_kinds[counts->of].measure == COUNTS_BYTES
		    ? stack_report_amount(counts, node->weight.count).s
		    : stack_report_count(counts, node->weight.count).s);
	page_add_text(box, NULL, figures.s);
}

void page_add_flame(json *part, const struct stacks *stacks, struct arena *arena)
{
	const struct stack_counts *counts = &stacks->counts;
	struct flame flame = flame_build(stacks, false, arena);
	struct line cuts = stack_report_cuts(counts, CELL_SIZE);

	page_add_note(part,
		      arena_printf(arena, "%s, %s%s%s.",
				   stack_report_count(counts, counts->all.count).s,
				   stack_report_whole(counts).s, cuts.s[0] ? "; " : "", cuts.s));
	add_boxes(part, &flame, tell_share, counts, arena);
}

static void tell_change(json *box, const struct flame_node *node, const void *source)
{
	const struct diff_flame *flame = source;
	const struct flame_change *change = &flame->changes[node - flame->flame.nodes.v];
	struct line figures = { "" };

	say(figures, "A %s, B %s", diff_report_seconds(change->total[SIDE_A], false).s,
	    diff_report_seconds(change->total[SIDE_B], false).s);
	page_add_text(box, NULL, figures.s);
	page_add_real(box, NULL, change->sign);
}

void page_add_diff_flame(json *part, const struct diff_flame *flame, struct arena *arena)
{
	page_add_note(part,
		      "A box is as wide as both sides together. One marked + or - has a part in "
		      "a real change of its function's own time.");
	add_boxes(part, &flame->flame, tell_change, flame, arena);
}
