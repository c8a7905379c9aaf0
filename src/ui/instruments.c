/* The screen's table of instruments: each one's view, and those that open on top of another. */
#include "ui/view.h"

const struct view *const views[ALL_VIEWS] = {
	[VIEW_TASKS] = &tasks_view,	[VIEW_COMPARE] = &compare_view, [VIEW_IPI] = &ipis_view,
	[VIEW_EVENTS] = &events_view,	[VIEW_DROPS] = &drops_view,	[VIEW_SPANS] = &spans_view,
	[VIEW_DETAILS] = &details_view, [VIEW_COLUMNS] = &columns_view, [VIEW_HELP] = &help_view,
};
