/* Finds frames in a recording, a slice of time at a time and in bounded memory. */
#pragma once

#include "io/lines.h"
#include "model/frame.h"

#define MARKS_MAX 4096
#define WARM_UP_FRAMES 120 /* played before the one sought, to fill the graphs */

/* Where a frame's events begin, which is just after the frame before it. */
struct mark {
	uint64_t offset, line, frames; /* lines and frames before it */
	uint64_t header;	       /* the offset of its run's header, or UNKNOWN */
	uint64_t frame_offset;
	int64_t time;
};

struct skimmer {
	struct lines lines;
	struct mark next;
	bool ended;
};

struct index {
	struct skimmer skimmer;
	struct mark marks[MARKS_MAX]; /* one every `stride` frames */
	size_t count;
	uint64_t stride;
};

enum goal_kind { GOAL_FRAME, GOAL_TIME, GOAL_SWITCH, GOAL_DROP };

struct search {
	enum goal_kind kind;
	uint64_t frame; /* from 0: the one wanted, or the first that may count */
	int64_t time;

	struct skimmer skimmer;
	struct source source; /* of the frame before */
	struct mark trail[WARM_UP_FRAMES];
	uint64_t passed;
	bool found;
};

void index_open(struct index *index, int fd);
/* Each of these works until the deadline, and returns whether it is done. */
bool index_extend(struct index *index, uint64_t deadline);
bool search_continue(struct search *search, uint64_t deadline);

/* `search` has its goal set. A frame or a time beyond the end finds the last frame. */
void search_start(struct search *search, const struct index *index);
const struct mark *search_target(const struct search *search);
const struct mark *search_warm_up(const struct search *search);
