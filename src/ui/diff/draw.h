/* Draws the screen of a diff. */
#pragma once

#include "ui/diff/state.h"

void diff_screen_draw(struct diff_screen *screen);
