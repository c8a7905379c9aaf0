/* The line of tabs. Those near the current one have their titles, and the others their keys. */
#pragma once

#include "ui/widgets/mouse.h"

struct tab {
	char key; /* 0 for one that is reached by Tab and the menu alone */
	const char *title;
	int view;
};

struct tab_layout {
	int first, last; /* that have their titles */
	int width;
};

/* As many titles as fit in `room`, and that of the current tab in any case. */
struct tab_layout tab_bar_layout(const struct tab *tabs, int count, int current, int room);
/* A click on a tab is the TAB_KEY() of its view. */
void tab_bar_draw(const struct tab *tabs, int count, int current, int room, struct buttons *buttons,
		  struct pen *pen);
