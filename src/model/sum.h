/* The one way that frames are summed: for the totals, a COMMAND's summary, or any other window. */
#pragma once

#include "base/map.h"
#include "model/frame.h"

/*
 * Zeroed, it is empty. In `frame`, counts are summed and shares are averaged over time. What is
 * neither, such as a name, a verdict or a ring's fill, is the latest part's. Rows are in the order
 * in which they first came, and only lists of the latest or the slowest are capped. It can itself
 * be a part of another sum.
 */
struct frame_sum {
	struct frame frame;
	bool has_parts;
	struct arena arena; /* owns all that `frame` points to */
	struct map places;  /* of the rows in their lists, so that a merge never scans the sum */
	struct map stack_places; /* the same for the lists of stacks */
	size_t fresh_size;	 /* of the arena after the first part, when nothing was outdated */
};

/* What a sum may forget. */
struct thinning {
	const struct frame *latest;	  /* the rings and spans that this has are kept */
	size_t tasks_max;		  /* with more, the lighter half are folded, or go */
	const struct task_filter *wanted; /* its tasks go last; may be NULL */
};

/* Adds a part that came after those in the sum. It is associative, and keeps nothing of `part`. */
void frame_merge(struct frame_sum *sum, const struct frame *part);
/* Keeps a lasting sum within bounded memory: call it after each merge. Rows may move. */
void frame_sum_thin(struct frame_sum *sum, const struct thinning *thinning);
/* Leaves behind all that is outdated, and finds the rows' places anew. */
void frame_sum_rebuild(struct frame_sum *sum);
/*
 * The sum as a frame that any view can show: shares are of its whole time, and lists are ordered
 * and capped. Its verdicts, and which rings there are and how they stand, are those of `latest`,
 * which on a paused screen is not the last part. It is good until the sum changes or `latest` goes.
 */
struct frame frame_sum_result(const struct frame_sum *sum, const struct frame *latest,
			      struct arena *arena);
void frame_sum_clear(struct frame_sum *sum); /* frees it, and leaves it empty */
