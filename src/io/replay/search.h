/* Looks through a recording for one frame, a slice of time at a time. */
#pragma once

#include "feed/triggers/episodes.h"
#include "io/replay/index.h"

enum goal_kind {
	GOAL_FRAME,
	GOAL_TIME,
	GOAL_SWITCH,
	GOAL_DROP,
	GOAL_TRIGGER,
	GOAL_CONDITION,
	GOAL_TASK
};

/* A frame or a time beyond the end finds the last frame. */
struct goal {
	enum goal_kind kind;
	uint64_t frame; /* from 0: the one wanted, or the first that may count */
	int64_t time;
	uint64_t lead; /* further frames before it, which a condition needs to have held for its
			  time */
	bool takes_ongoing; /* a condition or a task counts in that frame although it began earlier
			     */
};

struct search {
	struct goal goal;
	struct episodes conditions; /* for GOAL_CONDITION */
	char name[64];		    /* a part of it, for GOAL_TASK */

	struct skimmer skimmer;
	struct source source; /* of the frame before */
	bool task_ran;	      /* likewise */
	struct mark trail[WARM_UP_FRAMES];
	uint64_t passed;
	bool found;
	struct message *finding; /* what to say of it, or NULL */
	int pid;		 /* of the task that was found, or NONE */
};

void search_start(struct search *search, struct goal goal, struct index *index);
/* Works until the deadline, and returns whether it is done. */
bool search_continue(struct search *search, uint64_t deadline);
const struct mark *search_target(const struct search *search);
const struct mark *search_warm_up(const struct search *search);
void search_free(struct search *search);
