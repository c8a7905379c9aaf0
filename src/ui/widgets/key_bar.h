/* The function bar at the foot of a screen. A click on a label is its key. */
#pragma once

#include "ui/widgets/mouse.h"

/* `keys` are "key label" pairs, each ended by two spaces. Those that do not fit are left out. */
void key_bar_draw(struct buttons *buttons, struct pen pen, const char *keys);
