/* What keys and clicks do on the screen of a diff. */
#pragma once

#include "ui/diff/state.h"

void diff_screen_open(struct diff_screen *screen,
		      const struct diff *diff); /* zeroed, but for its theme */
void diff_screen_key(struct diff_screen *screen, int key);
void diff_screen_close(struct diff_screen *screen);
