/* The views, in the order of their tabs and keys. */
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
	VIEW_COUNT
};
