/* The reports' table of instruments: each view as plain text. */
#include "base/parse.h"
#include "report/events.h"
#include "report/ipis.h"
#include "report/rings.h"
#include "report/samples.h"
#include "report/spans.h"
#include "report/tasks.h"

const struct report *const reports[VIEW_COUNT] = {
	[VIEW_TASKS] = &tasks_report, [VIEW_COMPARE] = &samples_report,
	[VIEW_IPI] = &ipis_report,    [VIEW_EVENTS] = &events_report,
	[VIEW_DROPS] = &rings_report, [VIEW_SPANS] = &spans_report,
};

bool report_parse_view(const char *text, int *view, struct error *error)
{
	const char *names[VIEW_COUNT + 1] = { 0 };

	for (int i = 0; i < VIEW_COUNT; i++)
		names[i] = reports[i]->name;
	return parse_choice(text, names, "view", view, error);
}
