/* The CPUs at the top of the Tasks view: as they grow many, rows, short bars, then cells. */
#pragma once

#include "ui/state.h"

/* Takes at most `lines` off the box, with the titles. */
void cpu_panel_draw(struct ui *ui, struct box *box, int lines);
