/* What earlier frames add up to: totals for each source and rate, and a strip of recent shares. */
#pragma once

#include "model/filter.h"
#include "model/sum.h"

#define HISTORY_POINTS 512

struct level {
	float user, kernel; /* percent; NaN for unknown */
};

struct subject_level {
	int pid, tid, cpu;
	struct level level;
};

typedef LIST(struct subject_level) level_list;

/* One frame, as one column of the graphs. */
struct point {
	struct source source;
	struct level all;
	level_list cpus;
	level_list threads;   /* the busiest */
	level_list processes; /* the other threads, summed by process */
	int group_kind;	      /* this and the next say which group was followed */
	uint64_t group_id;
	struct level group;
};

struct history {
	LIST(struct frame_sum) totals; /* of each source and rate; the one last used is last */
	struct point points[HISTORY_POINTS]; /* a ring */
	size_t point_count;		     /* ever added */
	struct task_group followed;	     /* the one group that new points have a level for */
};

/* When tasks must be forgotten, those that pass `filter`, which may be NULL, go last. */
void history_add(struct history *history, const struct frame *frame,
		 const struct task_filter *filter);
/* The sum as it stands, for what needs no finishing; NULL if that source has none. */
const struct frame *history_sum(const struct history *history, struct source source);
void history_zero_totals(struct history *history);
void history_free(struct history *history);

/* `age` 0 is the latest. NULL beyond what is kept. */
const struct point *history_point(const struct history *history, size_t age);
struct level point_level(const struct point *point, struct subject subject);

/* The totals for the source and rate of `latest`. They are good until the history changes. */
struct frame history_totals(const struct history *history, const struct frame *latest,
			    struct arena *arena);
