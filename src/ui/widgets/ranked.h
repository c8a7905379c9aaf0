/* What the views share that rank an instrument's rows for one subject. */
#pragma once

#include "ui/view.h"

/* What the view in front says of a frame without its section. */
void ranked_draw_absence(struct ui *ui, struct box box, int feature);
/*
 * Takes the losses and `lines` more off the bottom of the box, if `least` lines are there. It
 * draws the losses, and returns the other lines.
 */
struct box ranked_take_foot(struct box *box, int least, const char *losses, int lines);
/* Takes the room for a histogram off the right of a wide box. Of a narrow one it takes no lines. */
struct box ranked_take_side(struct box *box);
/* False, with a note, if a row's thread stands for several. */
bool ranked_is_one_task(struct ui *ui, struct thread thread);
