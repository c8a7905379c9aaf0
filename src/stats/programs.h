/* A COMMAND's run time by the names of its processes. */
#pragma once

#include "base/map.h"
#include "model/summary.h"

/* Zeroed, it is empty. */
struct program_sums {
	struct map by_name;
	double rest; /* the seconds of names beyond the limit */
};

void program_sums_add(struct program_sums *sums, const struct frame *frame);
void program_sums_free(struct program_sums *sums);
/* Fills in `programs`, `programs_rest` and `mean_cpus`, for a run of so many seconds. */
void program_sums_finish(const struct program_sums *sums, double seconds, struct summary *summary,
			 struct arena *arena);
