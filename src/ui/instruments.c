/* The screen's table of instruments: each one's view, and those that open on top of another. */
#include "ui/view.h"

extern const struct view tasks_view, compare_view, ipis_view, events_view, drops_view, spans_view,
	stacks_view, waits_view, noise_view, io_view, memory_view, why_view, details_view,
	columns_view, help_view, menu_view;

const struct view *const views[ALL_VIEWS] = {
	[VIEW_TASKS] = &tasks_view,	/* of tasks */
	[VIEW_COMPARE] = &compare_view, /* of samples */
	[VIEW_IPI] = &ipis_view,	/* of IPIs */
	[VIEW_EVENTS] = &events_view,	/* of the stream */
	[VIEW_DROPS] = &drops_view,	/* of rings */
	[VIEW_SPANS] = &spans_view,	/* of spans */
	[VIEW_STACKS] = &stacks_view,	/* of stacks */
	[VIEW_WAITS] = &waits_view,	/* of waits */
	[VIEW_NOISE] = &noise_view,	/* of noise */
	[VIEW_IO] = &io_view,		/* of disks and the network */
	[VIEW_MEMORY] = &memory_view,	/* of memory */
	[VIEW_WHY] = &why_view,		/* of them all */
	[VIEW_DETAILS] = &details_view, /* on top of Tasks or Compare */
	[VIEW_COLUMNS] = &columns_view, /* on top of Tasks */
	[VIEW_HELP] = &help_view,	/* on top of any */
	[VIEW_MENU] = &menu_view,	/* likewise */
};
