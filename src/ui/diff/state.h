/*
 * What the two halves of the screen of a diff share: the one that takes keys, and the one that
 * draws.
 */
#pragma once

#include "report/diff/diff.h"
#include "ui/widgets/flame_graph.h"
#include "ui/widgets/mouse.h"
#include "ui/widgets/prompt.h"
#include "ui/widgets/scroll.h"

enum diff_pane { DIFF_PANE_ROWS, DIFF_PANE_FLAME, DIFF_PANE_NOTES, DIFF_PANES };

struct diff_screen {
	const struct diff *diff;
	struct theme theme;
	struct arena arena;
	name_list notes;
	bool quit;

	enum diff_pane pane;
	char search[64];
	diff_row_list rows; /* that match the search */
	struct scroll scroll, notes_scroll;
	bool has_flame, reversed;
	struct diff_flame flame;
	struct flame_graph graph;

	struct prompt prompt;
	const char *hint; /* until the next key */
	struct keymap keymap;
	struct buttons buttons;
};
