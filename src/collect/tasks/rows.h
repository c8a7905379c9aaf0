/* One row of the kernel's task tables, as a frame has it. */
#pragma once

#include "collect/collection.h"

/* A row, before it is known whether the frame has room for it. */
struct candidate {
	struct task task;
	uint64_t cgroup, kernel_tid;
	uint32_t flags;
	bool wanted; /* it was asked for, so it comes before heavier rows under each cap */
};

typedef LIST(struct candidate) candidate_list;

struct row_maker {
	const struct reading *reading;
	struct scale machine_scale;
};

/* The programs write 0 for an id that our namespace cannot see. */
static inline int row_id(int pid)
{
	return pid > 0 ? pid : NONE;
}

struct row_maker row_maker_for(const struct reading *reading); /* once its samples are read */
/* Unless it `ran` in this frame, the row's counts are left out. */
struct candidate row_of_thread(const struct row_maker *maker, const struct task_key *key,
			       const struct task_row *raw, bool ran);
struct candidate row_of_short_lived(const struct row_maker *maker,
				    const struct short_lived_key *key, const struct task_row *raw);
