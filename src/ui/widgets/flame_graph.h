/*
 * A flame graph in a box, with its root on top: what is zoomed and selected, and how keys move
 * that.
 */
#pragma once

#include "stats/diff/diff_flame.h"
#include "ui/keymap.h"
#include "ui/widgets/draw.h"

/* Zeroed, it shows all. Boxes go by their paths, as the tree is made anew for each frame. */
struct flame_graph {
	uint64_t zoomed, selected;
	bool steered; /* until the user moves it, the selection is where the graph first branches */
	int top;      /* the depth of the first line */
	uint64_t pointed; /* where DO_POINT goes */
	struct box drawn;
	const struct flame_change *changes; /* for each node, to colour a diff by; or NULL */
	int above, below;		    /* lines that were out of sight */
};

/* Before a drawing: finds the selection in this tree. */
void flame_graph_settle(struct flame_graph *graph, const struct flame *flame);
void flame_graph_draw(struct flame_graph *graph, const struct flame *flame, struct box box,
		      const char *search);
/* Moves, or zooms at DO_ENTER, and returns whether the action was one of those. */
bool flame_graph_act(struct flame_graph *graph, const struct flame *flame, enum action_id action);
/* DO_ENTER for a click on the selected box, DO_POINT on another, and else DO_NOTHING. */
enum action_id flame_graph_click(struct flame_graph *graph, const struct flame *flame, int y,
				 int x);
/* Selects the heaviest match, or with `next` the one after the selected. False if there is none. */
bool flame_graph_seek(struct flame_graph *graph, const struct flame *flame, const char *search,
		      bool next);
