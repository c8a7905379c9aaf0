/* Text, clipped to a box. All that is drawn goes through here. */
#pragma once

#include "report/table.h"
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

/* Each cuts a part off the top or the left, as far as there is room, and returns that part. */
struct box box_take(struct box *box, int lines);
struct box box_take_left(struct box *box, int columns);
struct pen box_line(struct box *box); /* one that writes nothing, if the box is full */
/* Breaks at spaces, onto at most `lines` lines. Returns how many it needs for all the text. */
int box_paragraph(struct box *box, enum role role, int lines, const char *lead, const char *text);
bool box_has(struct box box, int y, int x);

/* All text that reaches the terminal passes through here, and is made safe. */
void pen_text(struct pen *pen, enum role role, const char *text);
void pen_printf(struct pen *pen, enum role role, const char *format, ...) PRINTF_LIKE(3);
void pen_fill(struct pen *pen, enum role role, int until);
void pen_right(struct pen *pen, enum role role, const char *text); /* if it fits */
