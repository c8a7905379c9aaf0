/*
 * What the views of I/O and of memory share: two tables of processes, their totals and their keys.
 */
#pragma once

#include "model/sum.h"
#include "ui/widgets/ranked.h"

enum { PANES = 2 };

/* The state of such a view begins with this. */
struct panes {
	struct frame_sum totals; /* of its own sections */
	struct scroll scrolls[PANES];
	int focus;
	bool is_chosen; /* by the user; until then the focus is on the first that has rows */
	struct process selected; /* as it was last drawn; its pid is NONE if there was none */
	char text[64];		 /* that a row must have */
};

/* `part` has the view's sections of a frame, and its length and losses. */
void panes_take(struct panes *panes, const struct frame *part);
/* The frame shown, or with `a` the totals. */
struct frame panes_whole_frame(const struct panes *panes, struct ui *ui);
/* What of that belongs to the selection, the filters and the text. */
struct frame panes_narrow(const struct panes *panes, struct ui *ui, const struct frame *whole);
/* Says what the rows are narrowed to, if they are. */
void panes_draw_scope(const struct panes *panes, struct ui *ui, struct box *box);
/*
 * Each table gets half of the lines, and what the other does not need. `empty` is said for no rows.
 */
void panes_draw(struct panes *panes, struct box box, const struct table tables[PANES],
		const char *const empty[PANES]);
/* The row that is selected in the table that has the focus, or NONE. */
int panes_selected(const struct panes *panes, const struct table tables[PANES]);

/* These are operations of struct view. */
bool panes_act(void *self, struct ui *ui, enum action_id action);
enum action_id panes_click(void *self, struct ui *ui, int y, int x);
void panes_forget(void *self);
double panes_totals_seconds(const void *self, const struct ui *ui);
