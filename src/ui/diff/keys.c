#include "ui/diff/keys.h"

static const struct binding keys[] = {
	{ DO_HELP, { KEY_F(1), '?', 'h' }, .label = "Help" },
	{ DO_ENTER, { ENTER_KEYS }, .label = "Zoom" },
	{ DO_SEARCH, { '/', KEY_F(3), KEY_F(4) }, .label = "Search" },
	{ DO_NEXT_MATCH, { 'n' }, .label = "Next change" },
	{ DO_REVERSE, { 'R' }, .label = "Reverse" },
	{ DO_CLEAR, { '=' }, .label = "All" },
	{ DO_NEXT_VIEW, { '\t' }, .label = "Flame graph" },
	{ DO_PREVIOUS_VIEW, { KEY_BTAB } },
	{ DO_REDRAW, { ' ', CONTROL('L') } },
	{ DO_QUIT, { 'q', KEY_F(10) }, .label = "Quit" },
	{ 0 },
};

static void choose_rows(struct diff_screen *screen)
{
	screen->rows.n = 0;
	screen->scroll = (struct scroll){ 0 };
	list_each(row, &screen->diff->rows)
		if (strcasestr(row->name, screen->search))
			*list_add(NULL, &screen->rows) = row;
}

static void select_box(struct diff_screen *screen, size_t place)
{
	const struct flame_node *node = &screen->flame.flame.nodes.v[place];

	screen->graph.selected = node->path;
	screen->graph.steered = true;
	screen->graph.zoomed = 0;
	screen->graph.top = MAX(0, node->depth - LINES / 2);
}

static double change_at(const struct diff_screen *screen, size_t place)
{
	const struct flame_change *change = &screen->flame.changes[place];
	const double *seconds = screen->reversed ? change->total : change->own;

	return fabs(seconds[SIDE_B] - seconds[SIDE_A]);
}

static bool changes_more(const struct diff_screen *screen, size_t a, size_t b)
{
	return change_at(screen, a) != change_at(screen, b)
		       ? change_at(screen, a) > change_at(screen, b)
		       : a < b;
}

/* From the largest real change to the smallest, and round again. False if there is none. */
static bool select_next_change(struct diff_screen *screen)
{
	size_t from = (size_t)flame_find(&screen->flame.flame, screen->graph.selected), first = 0,
	       next = 0;

	for (size_t i = 1; i < screen->flame.flame.nodes.n; i++) {
		if (!screen->flame.changes[i].sign)
			continue;
		first = !first || changes_more(screen, i, first) ? i : first;
		if (screen->flame.changes[from].sign && changes_more(screen, from, i) &&
		    (!next || changes_more(screen, i, next)))
			next = i;
	}
	if (first)
		select_box(screen, next ? next : first);
	return first;
}

static void lay_out_flame(struct diff_screen *screen)
{
	diff_flame_free(&screen->flame);
	screen->has_flame = diff_flame_make(&screen->flame, screen->diff, screen->reversed);
	screen->graph = (struct flame_graph){ .changes = screen->flame.changes };
	if (screen->has_flame)
		select_next_change(screen);
}

void diff_screen_open(struct diff_screen *screen, const struct diff *diff)
{
	screen->diff = diff;
	keymap_add(&screen->keymap, keys, NONE);
	keymap_add(&screen->keymap, basic_keys, NONE);
	screen->notes = diff_report_notes(diff, &screen->arena);
	screen->notes_scroll.selected = NONE;
	choose_rows(screen);
	lay_out_flame(screen);
}

void diff_screen_close(struct diff_screen *screen)
{
	diff_flame_free(&screen->flame);
	free(screen->rows.v);
	arena_free(&screen->arena);
}

/* The box of that name in which most has changed. */
static void show_stacks(struct diff_screen *screen, const struct diff_row *row)
{
	const struct flame *flame = &screen->flame.flame;
	size_t best = 0;

	for (size_t i = 1; i < flame->nodes.n && row->kind <= DIFF_FUNCTION; i++)
		if (!strcmp(flame->nodes.v[i].name, row->name) &&
		    (!best || changes_more(screen, i, best)))
			best = i;
	if (best)
		select_box(screen, best);
	if (best || !screen->has_flame)
		screen->pane = DIFF_PANE_FLAME;
	else
		screen->hint = "That row has no stacks";
}

static bool accept_search(void *self, struct ui *nothing, const char *text, struct error *error)
{
	struct diff_screen *screen = self;

	text_trim(screen->search, sizeof(screen->search), text);
	choose_rows(screen);
	if (screen->pane == DIFF_PANE_FLAME && screen->has_flame)
		flame_graph_seek(&screen->graph, &screen->flame.flame, screen->search, false);
	return true;
}

static bool act_in_flame(struct diff_screen *screen, enum action_id action)
{
	if (action == DO_REVERSE) {
		screen->reversed = !screen->reversed;
		lay_out_flame(screen);
	} else if (action == DO_NEXT_MATCH && screen->search[0]) {
		flame_graph_seek(&screen->graph, &screen->flame.flame, screen->search, true);
	} else if (action == DO_NEXT_MATCH) {
		screen->hint = select_next_change(screen) ? NULL : "No function has really changed";
	} else if (action == DO_BACK && screen->graph.zoomed) {
		screen->graph.zoomed = 0;
	} else {
		return flame_graph_act(&screen->graph, &screen->flame.flame, action);
	}
	return true;
}

static bool act_in_pane(struct diff_screen *screen, enum action_id action)
{
	if (screen->pane == DIFF_PANE_FLAME)
		return screen->has_flame && act_in_flame(screen, action);
	if (screen->pane == DIFF_PANE_NOTES)
		return scroll_act(&screen->notes_scroll, action);
	if (action != DO_ENTER || !screen->rows.n)
		return scroll_act(&screen->scroll, action);
	show_stacks(screen,
		    screen->rows.v[CLAMP(screen->scroll.selected, 0, (int)screen->rows.n - 1)]);
	return true;
}

static void act(struct diff_screen *screen, enum action_id action, int key)
{
	if (act_in_pane(screen, action))
		return;
	if (key >= '1' && key - '1' < DIFF_PANES)
		screen->pane = (enum diff_pane)(key - '1');
	else if (action == DO_NEXT_VIEW || action == DO_PREVIOUS_VIEW)
		screen->pane =
			(screen->pane + (action == DO_NEXT_VIEW ? 1 : DIFF_PANES - 1)) % DIFF_PANES;
	else if (action == DO_HELP)
		screen->pane = DIFF_PANE_NOTES;
	else if (action == DO_CLEAR || (action == DO_BACK && screen->search[0]))
		accept_search(screen, NULL, "", NULL);
	else if (action == DO_BACK)
		screen->pane = DIFF_PANE_ROWS;
	else if (action == DO_SEARCH)
		prompt_open(&screen->prompt,
			    (struct question){ .label = "Part of a name",
					       .accept = accept_search,
					       .self = screen,
					       .eager = true },
			    screen->search);
	else if (action == DO_REDRAW)
		clearok(curscr, TRUE);
	else if (action == DO_QUIT)
		screen->quit = true;
	else
		screen->hint = "That key does nothing here; the last line has those that do";
}

static void take_mouse(struct diff_screen *screen)
{
	enum action_id action = DO_NOTHING;
	MEVENT event;

	if (getmouse(&event) != OK)
		return;

	int key = event.bstate & BUTTON1_PRESSED ? mouse_key_at(&screen->buttons, event.y, event.x)
						 : ERR;

	if (key != ERR)
		action = keymap_action(&screen->keymap, key);
	else if (event.bstate & (BUTTON4_PRESSED | BUTTON5_PRESSED))
		action = event.bstate & BUTTON4_PRESSED ? DO_WHEEL_UP : DO_WHEEL_DOWN;
	else if (event.bstate & BUTTON1_PRESSED && screen->pane == DIFF_PANE_ROWS)
		action = scroll_click(&screen->scroll, event.y, event.x);
	else if (event.bstate & BUTTON1_PRESSED && screen->pane == DIFF_PANE_FLAME &&
		 screen->has_flame)
		action = flame_graph_click(&screen->graph, &screen->flame.flame, event.y, event.x);
	if (action != DO_NOTHING || key != ERR)
		act(screen, action, key);
}

void diff_screen_key(struct diff_screen *screen, int key)
{
	screen->hint = NULL;
	if (key == KEY_RESIZE || (key == KEY_MOUSE && prompt_is_open(&screen->prompt)))
		return;
	if (key == KEY_MOUSE)
		take_mouse(screen);
	else if (prompt_is_open(&screen->prompt))
		prompt_key(&screen->prompt, NULL, key);
	else
		act(screen, keymap_action(&screen->keymap, key), key);
}
