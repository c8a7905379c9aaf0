/* The states of a thread, as the programs tell them to the collector. */
#pragma once

/* The bits of a row's state, for its letter. The first four are the kernel's own. */
enum { ASLEEP = 1, ASLEEP_DEEPLY = 2, STOPPED = 4, TRACED = 8, NO_LOAD = 16, PARKED = 32 };

enum {
	DOING_UNKNOWN,
	DOING_RUNNING,
	DOING_RUNNABLE,
	DOING_THROTTLED, /* only in rows: it is a part of a runnable interval */
	DOING_DISK,
	DOING_UNINTERRUPTIBLE,
	DOING_SLEEP,
	DOING_STOPPED,
	DOING_DEAD,
};

static inline int is_blocked(__u32 state)
{
	return state >= DOING_DISK && state <= DOING_STOPPED;
}

/* Nothing that a task can be expected to mind, unless somebody asks about that task. */
static inline int is_ordinary(__u32 state)
{
	return state == DOING_SLEEP || state == DOING_STOPPED;
}
