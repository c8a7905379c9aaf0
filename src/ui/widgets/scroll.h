/* A table in a box: which of its rows are in sight, and how keys and clicks move among them. */
#pragma once

#include "ui/keymap.h"
#include "ui/widgets/draw.h"

struct scroll {
	int top, page;
	int selected;	  /* NONE where rows cannot be selected; then keys move `top` */
	uint64_t kept;	  /* the identity of the selected row; 0 for whichever row is there */
	bool keeps_first; /* else the first row stays selected, whatever comes to stand there */
	int pointed;	  /* how far DO_POINT moves: to the row that was clicked */
	/* Where it was last drawn, titles included. */
	struct box drawn;
	int rows, column_ends[COLUMNS_MAX];
};

/* Moves the selection to where its row is now, as drawing does too. */
void scroll_follow(struct scroll *scroll, const struct table *table);
/* `scroll` is NULL for a table that stays at its top. Returns how many rows did not fit. */
int draw_table(struct box *box, const struct table *table, struct scroll *scroll);
/* The same, and where an answer is cut all the same, with the selected row in full below. */
void draw_table_in_full(struct box box, const struct table *table, struct scroll *scroll);
void draw_sort_mark(const struct table *table, const struct scroll *scroll, int column,
		    bool rising);

/* The rows that a movement key asks for; 0 for any other action. */
int scroll_movement(const struct scroll *scroll, enum action_id action);
/* Makes that movement, and returns whether the action was one. The next drawing sets its limits. */
bool scroll_act(struct scroll *scroll, enum action_id action);
/* DO_ENTER for a click on the selected row, DO_POINT on another, and else DO_NOTHING. */
enum action_id scroll_click(struct scroll *scroll, int y, int x);
int scroll_title_at(const struct scroll *scroll, int columns, int y, int x); /* or NONE */
