/* --children, applied to what was recorded without it: descendants are found by their parents. */
#pragma once

#include "base/map.h"
#include "feed/message.h"
#include "model/filter.h"

struct descent {
	const struct task_filter *filter;
	struct map family; /* the pids that are known to belong, from frame to frame */
};

/* Marks the rows of a frame that has not been sent yet. */
void descent_apply(struct descent *descent, struct message *message);
void descent_free(struct descent *descent); /* which leaves it ready to begin again */
