#include "ui/diff/draw.h"

#include "ui/widgets/key_bar.h"

static const struct {
	const char *title;
	const enum action_id *bar;
} panes[DIFF_PANES] = {
	[DIFF_PANE_ROWS] = { "Changes", ACTIONS(DO_HELP, DO_ENTER, DO_SEARCH, DO_CLEAR,
						DO_NEXT_VIEW, DO_QUIT) },
	[DIFF_PANE_FLAME] = { "Flame graph", ACTIONS(DO_HELP, DO_ENTER, DO_BACK, DO_NEXT_MATCH,
						     DO_SEARCH, DO_REVERSE, DO_QUIT) },
	[DIFF_PANE_NOTES] = { "Notes and help",
			      ACTIONS(DO_BACK, DO_PAGE_DOWN, DO_PAGE_UP, DO_QUIT) },
};

static const char *const explanations[] = {
	"real: the change is beyond chance, by a test that allows for the number of rows. Where "
	"nothing has changed, at most 1 comparison in 20 has any such row. With one run a side, "
	"the change may be that run's own, as from a cold cache.",
	"A s, B s: the seconds of one run. A program's are its CPU time; a function's are its own, "
	"without its callees; a wait's and a span's are wall time, summed over threads. A disk's "
	"are the time of one file's requests, and a stall's the time lost for memory. A file, a "
	"server on the network and a program's growth have bytes.",
	"MARGIN: half the 95% interval of CHANGE, for that row taken alone. Of many rows, some "
	"pass it by chance.",
	"[k]: a function of the kernel. [FILE]: all that has no name in that file. Such time may "
	"be any of its functions', so it widens their margins.",
	"The flame graph has both sides, so a box is as wide as A and B together. + marks where a "
	"function's own time has really grown, and - where it has shrunk. The callers that lead "
	"there are bold.",
};

static void draw_top(struct diff_screen *screen, struct box *box)
{
	struct pen pen = box_line(box);

	pen_text(&pen, ROLE_TITLE, " sampletop diff ");
	for (int pane = 0; pane < DIFF_PANES; pane++) {
		int start = pen.x;

		pen_printf(&pen, pane == (int)screen->pane ? ROLE_TAB : ROLE_PLAIN, " %d %s ",
			   pane + 1, panes[pane].title);
		mouse_button(&screen->buttons, &pen, start, '1' + pane);
	}
	box_paragraph(box, ROLE_TITLE, 1, " ", diff_report_headline(screen->diff).s);
	for (int side = 0; side < SIDES && LINES >= 16; side++) {
		char line[CELL_SIZE];

		pen = box_line(box);
		text_fit_marked(line, sizeof(line), diff_report_side(screen->diff, side).s,
				box->width - 1);
		pen_printf(&pen, ROLE_PLAIN, " %s", line);
	}
}

/* The notes get what the rows can spare, and it is said if there are more. */
static void draw_rows(struct diff_screen *screen, struct box box)
{
	struct box top = box_take(&(struct box){ box.theme, box.y, box.x, box.height, box.width },
				  box.height / 3);
	struct table table = diff_report_table("", &screen->rows);
	size_t told = 0;

	box_paragraph(&top, ROLE_TITLE, 3, " ", diff_report_verdict(screen->diff).s);
	for (; told < screen->notes.n; told++) {
		struct box measure = { .theme = box.theme, .width = box.width };
		int lines = box_paragraph(&measure, ROLE_PLAIN, 0, " ", screen->notes.v[told]);

		if (lines > top.height)
			break;
		box_paragraph(&top, ROLE_NOTICE, lines, " ", screen->notes.v[told]);
	}
	box_take(&box, top.y - box.y);
	if (told < screen->notes.n) {
		struct pen pen = box_line(&box);

		pen_printf(&pen, ROLE_NOTICE, " Press 3 for %zu more to know about these figures.",
			   screen->notes.n - told);
	}
	draw_table(&box, &table, &screen->scroll);
	if (!screen->rows.n)
		box_paragraph(&box, ROLE_FAINT, 2, " ",
			      screen->search[0] ? "No row has that in its name; = shows all"
						: "There is nothing to compare");
}

static void draw_figures(struct pen pen, const char *what, const double *seconds)
{
	pen_printf(&pen, ROLE_PLAIN, " %s: A %s s, B %s s, change %s s", what,
		   diff_report_seconds(seconds[SIDE_A], false).s,
		   diff_report_seconds(seconds[SIDE_B], false).s,
		   diff_report_seconds(seconds[SIDE_B] - seconds[SIDE_A], true).s);
}

static void draw_flame(struct diff_screen *screen, struct box box)
{
	const struct flame *flame = &screen->flame.flame;

	if (!screen->has_flame) {
		box_paragraph(&box, ROLE_PLAIN, 3, " ",
			      "There is no flame graph, as not every recording has stacks. Record "
			      "them with -g.");
		return;
	}
	flame_graph_settle(&screen->graph, flame);

	int place = flame_find(flame, screen->graph.selected);
	const struct flame_change *change = &screen->flame.changes[place];
	struct pen pen = box_line(&box);

	pen_text(&pen, ROLE_HOT, " + really slower");
	pen_text(&pen, ROLE_COOL, "  - really faster");
	pen_printf(&pen, ROLE_PLAIN, "  width: A and B together%s",
		   screen->reversed ? "  reversed" : "");
	flame_graph_draw(&screen->graph, flame, box_take(&box, MAX(1, box.height - 3)),
			 screen->search);
	pen = box_line(&box);
	pen_text(&pen, change->sign > 0 ? ROLE_HOT : ROLE_COOL,
		 change->sign > 0 ? " really slower:"
		 : change->sign	  ? " really faster:"
				  : "");
	pen_printf(&pen, ROLE_TITLE, " %s", flame->nodes.v[place].name);
	draw_figures(box_line(&box), screen->reversed ? "these stacks" : "with callees",
		     change->total);
	if (!screen->reversed)
		draw_figures(box_line(&box), "its own time", change->own);
}

static void draw_notes(struct diff_screen *screen, struct box box)
{
	struct scroll *scroll = &screen->notes_scroll;
	size_t notes = screen->notes.n, all = notes + COUNT_OF(explanations);

	scroll->page = 3; /* it moves by paragraphs */
	scroll->top = CLAMP(scroll->top, 0, (int)all - 1);
	for (size_t i = (size_t)scroll->top; i < all; i++)
		box_paragraph(&box, i < notes ? ROLE_NOTICE : ROLE_PLAIN, box.height, " ",
			      i < notes ? screen->notes.v[i] : explanations[i - notes]);
}

static void draw_key_bar(struct diff_screen *screen, struct pen pen)
{
	struct key_bar bar = { 0 };

	key_bar_add(&bar, &screen->keymap, panes[screen->pane].bar);
	for (struct binding *item = bar.v; item < bar.v + bar.n; item++) {
		if (screen->pane == DIFF_PANE_ROWS && item->action == DO_ENTER)
			item->label = "Its stacks";
		else if (screen->pane == DIFF_PANE_ROWS && item->action == DO_SEARCH)
			item->label = "Filter";
		else if (screen->search[0] && item->action == DO_NEXT_MATCH)
			item->label = "Next match";
	}
	key_bar_draw(&bar, &screen->buttons, pen);
}

void diff_screen_draw(struct diff_screen *screen)
{
	struct box box = { &screen->theme, 0, 0, LINES, COLS };

	erase();
	screen->buttons.n = 0;
	if (LINES < 8 || COLS < 36) {
		box_paragraph(&box, ROLE_PLAIN, LINES, "", "Too small: needs 36x8");
		return;
	}
	draw_top(screen, &box);

	struct box body = box_take(&box, box.height - 1 - (screen->hint != NULL));

	if (screen->hint)
		box_paragraph(&box, ROLE_NOTICE, 1, " ", screen->hint);
	if (prompt_is_open(&screen->prompt))
		prompt_draw(&screen->prompt, box_line(&box));
	else
		draw_key_bar(screen, box_line(&box));
	if (screen->pane == DIFF_PANE_ROWS)
		draw_rows(screen, body);
	else if (screen->pane == DIFF_PANE_FLAME)
		draw_flame(screen, body);
	else
		draw_notes(screen, body);
}
