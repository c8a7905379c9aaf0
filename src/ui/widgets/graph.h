/* Shares as bars, shades and graphs, in Unicode's blocks or in ASCII. */
#pragma once

#include "stats/history.h"
#include "ui/widgets/draw.h"

void pen_bar(struct pen *pen, const struct shares *shares, int width);
const char *glyph_level(double share); /* from 0 to 1, as the height of one cell */
const char *glyph_shade(double share);

/* User and kernel shares over time, the latest on the right, with a line that marks each switch. */
void draw_history(struct box box, const struct history *history, struct subject subject);
