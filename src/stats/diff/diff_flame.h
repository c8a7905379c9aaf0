/*
 * The stacks of both sides of a diff as one flame graph, and what has changed in each of its boxes.
 */
#pragma once

#include "stats/diff/diff.h"
#include "stats/flame.h"

struct flame_change {
	double total[SIDES], own[SIDES]; /* in seconds of one run */
	int sign;   /* +1 or -1 if it has a part in its function's real change; else 0 */
	bool below; /* some box beneath it has */
};

/* A box is as wide as both sides together, so that what has vanished shows too. */
struct diff_flame {
	struct flame flame;
	struct flame_change *changes; /* for each node */
	struct frame_sum sides[SIDES], both;
	struct arena arena;
};

/* False, with nothing to free, unless every run has stacks. */
bool diff_flame_make(struct diff_flame *flame, const struct diff *diff, bool reversed);
void diff_flame_free(struct diff_flame *flame);
