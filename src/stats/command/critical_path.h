/* The chain of a COMMAND's processes that has set its length. */
#pragma once

#include "model/command/lifetimes.h"

struct charted_process {
	const struct lifetime *life;
	int parent; /* its place in the chart, or NONE */
	bool is_critical;
};

typedef LIST(struct charted_process) process_chart;

/*
 * In the order of their starts. The chain begins with the process that has lived longest, and goes
 * back from its end: the child that ended last, the one that ended last before that began, and so
 * on, and the same within each of those.
 */
process_chart process_chart_of(const struct lifetimes *lifetimes, struct arena *arena);
