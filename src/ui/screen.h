/* Draws the whole screen: the header, the tabs, notes and the function bar, around the view. */
#pragma once

#include "ui/state.h"

void screen_draw(struct ui *ui);
