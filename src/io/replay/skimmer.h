/* Goes through a recording frame by frame, and takes from each only what a glance gives. */
#pragma once

#include "io/lines.h"
#include "model/frame.h"

/* Where a frame's events begin, which is just after the frame before it. */
struct mark {
	struct text_place place;
	uint64_t line, frames; /* before it */
	uint64_t bytes;	       /* of text before it, from wherever the count began */
	bool has_header;
	struct text_place header; /* of its run */
	struct text_place frame_place;
	int64_t time;
};

struct skimmer {
	struct lines lines;
	struct mark next; /* its `frame_place` and `time` are still those of the frame before */
	uint64_t bytes;
	bool ended;
};

struct glance {
	struct mark mark;
	struct text_line line; /* good until the next */
	struct source source;
	double load; /* as frame_load() */
};

enum skimmed { SKIMMED_NOTHING, SKIMMED_FRAME, SKIMMED_TRIGGER };

/* It may be open already, or else zeroed. */
void skimmer_start(struct skimmer *skimmer, int fd, const struct mark *from);
/* One line at most, and one read. A trigger has no glance: it is of the frame before. */
enum skimmed skimmer_next(struct skimmer *skimmer, struct glance *glance);
/* Any field of that name will do for it, so a search must then look closer. */
bool glance_may_have_drops(const struct glance *glance);
