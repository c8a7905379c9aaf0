/*
 * What the two halves of the Stacks view share: the user's choices, and what is laid out from them.
 */
#pragma once

#include "report/source.h"
#include "ui/view.h"
#include "ui/views/stacks/source_file.h"
#include "ui/widgets/flame_graph.h"

enum stack_pane { PANE_FLAME, PANE_FUNCTIONS, PANE_RELATIVES, PANE_SOURCE };

struct stacks_state {
	/* A copy of the totals, which stays as it is while the screen is paused. */
	struct stack_sets all;
	struct arena all_arena;
	bool all_is_fresh;
	size_t firing; /* whose stacks they are in place of the totals, or 0 */

	/* What the user has chosen. */
	struct subject subject; /* these two as they were last seen in `ui` */
	int of;
	enum stack_pane pane, pane_before;
	bool reversed, by_total;
	char search[64];
	uint64_t centre; /* the function whose relatives are listed */
	uint64_t opened; /* and the one whose source is, by function_identity() */
	enum stack_pane pane_under_source;
	struct scroll source_scroll;
	struct source_file file;
	struct flame_graph graph;
	struct scroll scroll;

	/* What is made of the two above. */
	bool is_made;
	struct arena arena;
	struct stacks shown;
	uint64_t untold;
	struct weight matched;
	struct flame flame;
	struct function_listing listing;
	struct source_listing source;
	const struct function *source_of; /* NULL if it is no longer in the stacks */
	bool cuts_in_foot;		  /* as the top line has no room for them */
};

int stacks_view_kind(const struct stacks_state *state, const struct ui *ui); /* that is in sight */
/* Brings what is laid out up to date. Call it before anything of that is used. */
void stacks_view_make(struct stacks_state *state, struct ui *ui);
const struct flame_node *stacks_view_box(const struct stacks_state *state); /* that is selected */
const struct function_count *stacks_view_row(const struct stacks_state *state); /* or NULL */
