/* Text, bars, graphs and tables, clipped to a box. */
#pragma once

#include "report/table.h"
#include "stats/history.h"
#include "ui/theme.h"

/* What is still free of a part of the screen. Drawing a line takes it off the top. */
struct box {
	const struct theme *theme;
	int y, x, height, width;
};

/* A place on one line. Writing moves it along. */
struct pen {
	const struct theme *theme;
	int y, x, end;
};

struct box box_take(struct box *box, int lines);
struct box box_take_left(struct box *box, int columns);
struct pen box_line(struct box *box); /* one that writes nothing, if the box is full */
/* Breaks at spaces, onto at most `lines` lines. Returns how many it needs for all the text. */
int box_paragraph(struct box *box, enum role role, int lines, const char *lead, const char *text);

/* All text that reaches the terminal passes through here, and is made safe. */
void pen_text(struct pen *pen, enum role role, const char *text);
void pen_printf(struct pen *pen, enum role role, const char *format, ...) PRINTF_LIKE(3);
void pen_fill(struct pen *pen, enum role role, int until);
void pen_right(struct pen *pen, enum role role, const char *text); /* if it fits */
void pen_bar(struct pen *pen, const struct shares *shares, int width);
const char *glyph_level(double share); /* from 0 to 1, as the height of one cell */
const char *glyph_shade(double share);

/* User and kernel shares over time, the latest on the right, with a line that marks each switch. */
void draw_history(struct box box, const struct history *history, struct subject subject);

/* Which rows are in sight. `selected` is NONE where rows cannot be selected. */
struct scroll {
	int top, selected, page;
	int pointed; /* rows from the selection to the mouse */
	/* Where it was last drawn, titles included. */
	struct box drawn;
	int rows, column_ends[COLUMNS_MAX];
};

void scroll_by(struct scroll *scroll, int rows);
/* Returns how many rows did not fit. */
int draw_table(struct box *box, const struct table *table, struct scroll *scroll);
void draw_sort_mark(const struct table *table, const struct scroll *scroll, int column,
		    bool rising);
bool box_has(struct box box, int y, int x);
