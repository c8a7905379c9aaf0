#include "ui/widgets/flame_graph.h"

#define BOX_COLUMNS_MIN 3
#define WIDEST_PATH_LEAST 0.05 /* of all, which is about the least that gets a box */
#define WHEEL_LINES 3

/* One drawing. */
struct flame_canvas {
	const struct flame *flame;
	const struct flame_node *zoomed, *selected;
	struct box box;
	int top, deepest;
	const char *search;
	const struct flame_change *changes;
};

static const struct flame_node *node_of(const struct flame *flame, uint64_t path)
{
	return &flame->nodes.v[flame_find(flame, path)];
}

static bool lies_within(const struct flame_node *node, const struct flame_node *outer)
{
	return node->depth >= outer->depth && node->start - outer->start < outer->total;
}

static int column_of(const struct flame_canvas *canvas, uint64_t start)
{
	double share = (real(start) - real(canvas->zoomed->start)) / real(canvas->zoomed->total);

	return canvas->box.x + (int)round(CLAMP(share, 0, 1) * canvas->box.width);
}

static struct pen pen_at(const struct flame_canvas *canvas, int depth, int from, int to)
{
	int line = depth - canvas->top;

	return (struct pen){ canvas->box.theme, canvas->box.y + line, from,
			     line >= 0 && line < canvas->box.height ? to : from };
}

static const struct flame_change *change_of(const struct flame_canvas *canvas,
					    const struct flame_node *node)
{
	return canvas->changes ? &canvas->changes[node - canvas->flame->nodes.v] : NULL;
}

static enum role role_of(const struct flame_canvas *canvas, const struct flame_node *node)
{
	const struct flame_change *change = change_of(canvas, node);

	if (node == canvas->selected)
		return ROLE_SELECTED;
	if (node->depth && flame_matches(node->name, canvas->search))
		return ROLE_NOTICE;
	if (change && change->sign)
		return change->sign > 0 ? ROLE_HOT : ROLE_COOL;
	if (change)
		return change->below ? ROLE_TITLE : ROLE_FAINT;
	if (node->kind == FLAME_USER || node->kind == FLAME_KERNEL)
		return node->kind == FLAME_USER ? ROLE_USER : ROLE_KERNEL;
	return node->kind == FLAME_CUT ? ROLE_UNSEEN : ROLE_TITLE;
}

/* The end of FILE+0xSTART says the most. A mark of the cut would take up half of a small box. */
static void draw_name(struct pen *pen, enum role role, const struct flame_node *node)
{
	char name[CELL_SIZE * 4];

	if (node->function && strstr(node->name, "+0x"))
		text_fit_end(name, sizeof(name), node->name, pen->end - pen->x);
	else if (pen->end - pen->x < 5)
		text_fit(name, sizeof(name), node->name, pen->end - pen->x);
	else
		text_fit_marked(name, sizeof(name), node->name, pen->end - pen->x);
	pen_text(pen, role, name);
}

/* A real change is a solid bar, which its sign begins and fills, so that it needs no colour. */
static void draw_changed_box(const struct flame_canvas *canvas, const struct flame_node *node,
			     struct pen pen)
{
	int sign = change_of(canvas, node)->sign;
	enum role role = role_of(canvas, node);
	const char *mark = sign > 0 ? "+" : "-";
	struct theme solid = *pen.theme;

	if (sign && role != ROLE_SELECTED && theme_has_colour(pen.theme, role))
		solid.applied[role] |= A_REVERSE;
	pen.theme = &solid;
	pen_text(&pen, role, sign ? mark : text_has_unicode() ? "▏" : "[");
	draw_name(&pen, role, node);
	pen_text(&pen, role, sign ? " " : "");
	for (int left = pen.end - pen.x; left > 0; left--)
		pen_text(&pen, role,
			 sign		      ? mark
			 : text_has_unicode() ? "▁"
			 : left == 1	      ? "]"
					      : "_");
}

/* In colour a function is a solid bar. Without, its fill says whose it is: - user, and = kernel. */
static void draw_box(const struct flame_canvas *canvas, const struct flame_node *node,
		     struct pen pen)
{
	enum role role = role_of(canvas, node);
	bool kernel = node->kind == FLAME_KERNEL, unicode = text_has_unicode();
	bool coloured =
		theme_has_colour(pen.theme, ROLE_USER) && theme_has_colour(pen.theme, ROLE_KERNEL);
	struct theme solid = *pen.theme;

	if (canvas->changes) {
		draw_changed_box(canvas, node, pen);
		return;
	}
	if (coloured && (role == ROLE_USER || role == ROLE_KERNEL || role == ROLE_NOTICE))
		solid.applied[role] |= A_REVERSE;
	pen.theme = &solid;
	pen_text(&pen, role, unicode ? kernel ? "▎" : "▏" : kernel ? "{" : "[");
	draw_name(&pen, role, node);
	if (coloured && unicode) {
		pen_fill(&pen, role, pen.end);
		return;
	}
	for (int left = pen.end - pen.x; left > 0; left--)
		pen_text(&pen, role,
			 unicode     ? kernel ? "═" : "─"
			 : left == 1 ? kernel ? "}" : "]"
			 : kernel    ? "="
				     : "-");
}

/*
 * Children that are too narrow for a box are dots, so that a gap is always a function's own time.
 */
static void draw_tree(struct flame_canvas *canvas, const struct flame_node *node)
{
	const struct flame_node *last =
		node->children ? flame_child(canvas->flame, node, node->children - 1) : NULL;
	uint64_t least =
		(uint64_t)ceil(real(canvas->zoomed->total) * BOX_COLUMNS_MIN / canvas->box.width);

	canvas->deepest = MAX(canvas->deepest, node->depth);
	draw_box(canvas, node,
		 pen_at(canvas, node->depth, column_of(canvas, node->start),
			column_of(canvas, node->start + node->total)));
	for (int nth = 0; nth < node->children; nth++) {
		const struct flame_node *child = flame_child(canvas->flame, node, nth);

		if (child->total >= least) {
			draw_tree(canvas, child);
			continue;
		}

		struct pen pen = pen_at(canvas, child->depth, column_of(canvas, child->start),
					column_of(canvas, last->start + last->total));

		for (int left = pen.end - pen.x; left > 0; left--)
			pen_text(&pen, ROLE_FAINT, text_has_unicode() ? "·" : ".");
		break;
	}
}

/* Also where it is too narrow for a box. */
static void draw_selection(const struct flame_canvas *canvas)
{
	const struct flame_node *node = canvas->selected;
	int from = MIN(column_of(canvas, node->start), canvas->box.x + canvas->box.width - 1);

	draw_box(canvas, node,
		 pen_at(canvas, node->depth, from,
			MAX(from + 1, column_of(canvas, node->start + node->total))));
}

/* It ends where a function's own time is more than any callee's. */
static const struct flame_node *end_of_widest_path(const struct flame *flame)
{
	const struct flame_node *node = flame->nodes.v;

	while (node->children && flame_child(flame, node, 0)->total > node->own &&
	       real(flame_child(flame, node, 0)->total) >=
		       WIDEST_PATH_LEAST * real(flame->nodes.v->total))
		node = flame_child(flame, node, 0);
	return node;
}

void flame_graph_settle(struct flame_graph *graph, const struct flame *flame)
{
	graph->zoomed = node_of(flame, graph->zoomed)->path;
	graph->selected =
		(graph->steered ? node_of(flame, graph->selected) : end_of_widest_path(flame))
			->path;
}

/* A first pass draws nothing, and finds how deep it is. */
void flame_graph_draw(struct flame_graph *graph, const struct flame *flame, struct box box,
		      const char *search)
{
	struct flame_canvas canvas = { flame,
				       node_of(flame, graph->zoomed),
				       node_of(flame, graph->selected),
				       .box = { box.theme, .width = box.width },
				       .search = search,
				       .changes = graph->changes };
	int depth = canvas.selected->depth;

	graph->drawn = box;
	draw_tree(&canvas, canvas.zoomed);

	int lines = MAX(canvas.deepest, depth) + 1;

	graph->top = graph->steered ? CLAMP(graph->top, depth - box.height + 1, depth)
				    : depth - box.height * 3 / 4;
	graph->top = CLAMP(graph->top, 0, lines - box.height);
	graph->above = canvas.top = graph->top;
	graph->below = MAX(0, lines - graph->top - box.height);
	canvas.box = box;
	for (int up = canvas.zoomed->parent; up != NONE; up = flame->nodes.v[up].parent)
		draw_box(&canvas, &flame->nodes.v[up],
			 pen_at(&canvas, flame->nodes.v[up].depth, box.x, box.x + box.width));
	draw_tree(&canvas, canvas.zoomed);
	draw_selection(&canvas);
}

/* The nearest box on the same line, within the zoom. */
static const struct flame_node *beside(const struct flame *flame, const struct flame_node *from,
				       const struct flame_node *zoomed, bool right)
{
	const struct flame_node *best = from;

	list_each(node, &flame->nodes)
		if (node->depth == from->depth && node != from && lies_within(node, zoomed) &&
		    (node->start > from->start) == right &&
		    (best == from || (node->start < best->start) == right))
			best = node;
	return best;
}

/* Down follows the heaviest child, or above the zoom the way to that. */
static const struct flame_node *climb(const struct flame *flame, const struct flame_node *node,
				      const struct flame_node *zoomed, int lines)
{
	const struct flame_node *nodes = flame->nodes.v;
	int depth = MAX(0, node->depth + lines);

	if (node->depth < zoomed->depth)
		node = zoomed;
	while (node->depth > depth)
		node = &nodes[node->parent];
	while (node->depth < depth && node->children)
		node = flame_child(flame, node, 0);
	return node;
}

static int lines_of(const struct flame_graph *graph, enum action_id action)
{
	switch (action) {
	case DO_UP:
	case DO_DOWN:
		return action == DO_UP ? -1 : 1;
	case DO_WHEEL_UP:
	case DO_WHEEL_DOWN:
		return action == DO_WHEEL_UP ? -WHEEL_LINES : WHEEL_LINES;
	case DO_PAGE_UP:
	case DO_PAGE_DOWN:
		return MAX(1, graph->drawn.height - 1) * (action == DO_PAGE_UP ? -1 : 1);
	case DO_HOME:
	case DO_END:
		return 2 * STACK_DEPTH_MAX * (action == DO_HOME ? -1 : 1);
	default:
		return 0;
	}
}

bool flame_graph_act(struct flame_graph *graph, const struct flame *flame, enum action_id action)
{
	const struct flame_node *node = node_of(flame, graph->selected),
				*zoomed = node_of(flame, graph->zoomed);

	if (action == DO_ENTER) {
		graph->zoomed = node->path;
		graph->top = MAX(0, node->depth - 1);
	} else if (action == DO_POINT) {
		graph->selected = graph->pointed;
	} else if (action == DO_LEFT || action == DO_RIGHT) {
		graph->selected = beside(flame, node, zoomed, action == DO_RIGHT)->path;
	} else if (lines_of(graph, action)) {
		graph->selected = climb(flame, node, zoomed, lines_of(graph, action))->path;
	} else {
		return false;
	}
	graph->steered = true;
	return true;
}

enum action_id flame_graph_click(struct flame_graph *graph, const struct flame *flame, int y, int x)
{
	const struct flame_node *zoomed = node_of(flame, graph->zoomed);
	int depth = graph->top + y - graph->drawn.y;

	if (!box_has(graph->drawn, y, x))
		return DO_NOTHING;

	uint64_t at = zoomed->start + (uint64_t)((x - graph->drawn.x + 0.5) / graph->drawn.width *
						 real(zoomed->total));

	list_each(node, &flame->nodes) {
		if (node->depth == depth && at - node->start < node->total) {
			graph->pointed = node->path;
			return node->path == graph->selected ? DO_ENTER : DO_POINT;
		}
	}
	return DO_NOTHING;
}

static bool comes_before(const struct flame_node *a, const struct flame_node *b)
{
	return a->total != b->total ? a->total > b->total : a < b;
}

bool flame_graph_seek(struct flame_graph *graph, const struct flame *flame, const char *search,
		      bool next)
{
	const struct flame_node *from = node_of(flame, graph->selected), *first = NULL,
				*after = NULL;

	list_each(node, &flame->nodes) {
		if (!node->depth || !flame_matches(node->name, search))
			continue;
		first = !first || comes_before(node, first) ? node : first;
		if (next && comes_before(from, node) && (!after || comes_before(node, after)))
			after = node;
	}
	if (!first)
		return false;
	first = after ? after : first;
	graph->selected = first->path;
	graph->steered = true;
	graph->top = MAX(0, first->depth - graph->drawn.height / 2);
	if (!lies_within(first, node_of(flame, graph->zoomed)))
		graph->zoomed = 0;
	return true;
}
