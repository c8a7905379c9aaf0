/* The clocks of CPU quotas from one flip to the next, for the intervals that last across flips. */
#pragma once

#include "collect/waits/programs.h"

/* By slot. */
struct quota_mark {
	uint64_t clock; /* as it stood at the last flip */
	bool held;	/* an interval has gone by it in this frame */
};

struct quota_mark *quotas_open(const struct wait_programs *programs); /* the caller frees it */
/*
 * The throttled part of a runnable interval's time from `from` to the flip at `end`, as a row.
 * `let_go` is when that part ended.
 */
struct wait_row quotas_throttled(const struct wait_programs *programs, struct quota_mark *marks,
				 const struct interval *interval, uint64_t from, uint64_t end,
				 uint64_t *let_go);
/* After all intervals: notes the clocks, and where room is short, forgets the queues that are
 * unused.
 */
void quotas_end_frame(struct wait_programs *programs, struct quota_mark *marks, uint64_t end);
