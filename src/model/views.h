/* The views, in the order in which Tab goes through them. */
#pragma once

enum {
	VIEW_TASKS,
	VIEW_COMPARE,
	VIEW_IPI,
	VIEW_EVENTS,
	VIEW_DROPS,
	VIEW_SPANS,
	VIEW_STACKS,
	VIEW_WAITS,
	VIEW_NOISE,
	VIEW_IO,
	VIEW_MEMORY,
	VIEW_WHY,
	VIEW_COUNT
};

/* On the line of tabs. Why stands first, as its key 0 does, though Tasks is the default. */
static inline int view_place(int view)
{
	return (view + 1) % VIEW_COUNT;
}
