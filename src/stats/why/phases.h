/*
 * A long sum dilutes what has gone wrong for a part of it. So the time is also diagnosed in windows
 * as long as the screen's, and for each finding the window is kept in which it was worst.
 */
#pragma once

#include "stats/why/diagnose.h"

/* A finding of some windows. */
struct passing_finding {
	uint64_t identity;
	double lost, seconds; /* in all of them */
	double worst_lost;
	struct evidence *worst; /* which others may have too */
};

/* Zeroed, it is empty. */
struct phases {
	struct evidence window; /* that is being filled */
	LIST(struct passing_finding) kept;
	double seconds; /* of all windows */
};

/* `filter` may be NULL. */
void phases_add(struct phases *phases, const struct frame *frame, const struct task_filter *filter);
/* Adds to the findings of the whole time. What it adds is good until the phases change. */
void phases_diagnose(const struct phases *phases, struct why_scope scope, finding_list *findings,
		     struct arena *arena);
void phases_clear(struct phases *phases);
