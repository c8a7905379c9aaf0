/* Where the frames of a recording are, learnt a slice of time at a time and in bounded memory. */
#pragma once

#include "feed/message.h"
#include "io/replay/skimmer.h"

#define MARKS_MAX 4096
#define WARM_UP_FRAMES 120 /* played before the one sought, to fill the graphs */
#define WARM_UP_BYTES (2U << 20)

/* A mark beyond what has been indexed, found by halving. Its numbers begin at UNCOUNTED. */
struct seek_point {
	bool is_set, is_counted;
	struct mark mark;
	struct mark counted; /* the same with its true numbers, once the index has come so far */
};

struct index {
	int fd;
	uint64_t size;
	struct skimmer skimmer;
	struct mark marks[MARKS_MAX]; /* one every `stride` frames */
	struct spot spots[MARKS_MAX]; /* of the frames from each mark to the next */
	size_t count;
	uint64_t stride;
	struct source source; /* of the last frame */
	struct seek_point seek_point;
};

void index_open(struct index *index, int fd, uint64_t size);
void index_free(struct index *index);
/* Works until the deadline, and returns whether it is done. */
bool index_extend(struct index *index, uint64_t deadline);
struct timeline index_timeline(struct index *index); /* which points into it */

/* Each gives a mark far enough back that the frames to warm up with are passed on the way. */
const struct mark *index_before_frame(const struct index *index, uint64_t frame); /* from 0 */
/* This one may set the seek point. `frame` gets the first that can have that time. */
const struct mark *index_before_time(struct index *index, int64_t time, uint64_t *frame);
/* The time of a frame at that share of the file, without having indexed it. */
bool index_time_at(struct index *index, double share, int64_t *time);
