/* The reports' table of instruments: each view as plain text. */
#include <assert.h>

#include "base/parse.h"
#include "report/sheet.h"

extern const struct report tasks_report, compare_report, ipis_report, events_report, rings_report,
	spans_report, stacks_report, waits_report, noise_report, io_report, memory_report,
	why_report;

const struct report *const reports[VIEW_COUNT] = {
	[VIEW_TASKS] = &tasks_report,	  /* tasks/tasks.c */
	[VIEW_COMPARE] = &compare_report, /* samples.c */
	[VIEW_IPI] = &ipis_report,	  /* ipis.c */
	[VIEW_EVENTS] = &events_report,	  /* events.c */
	[VIEW_DROPS] = &rings_report,	  /* rings.c */
	[VIEW_SPANS] = &spans_report,	  /* spans/spans.c */
	[VIEW_STACKS] = &stacks_report,	  /* stacks.c */
	[VIEW_WAITS] = &waits_report,	  /* waits.c */
	[VIEW_NOISE] = &noise_report,	  /* noise.c */
	[VIEW_IO] = &io_report,		  /* resources/io.c */
	[VIEW_MEMORY] = &memory_report,	  /* resources/memory.c */
	[VIEW_WHY] = &why_report,	  /* why/why.c */
};

bool report_parse_view(const char *text, int *view, struct error *error)
{
	const char *names[VIEW_COUNT + 1] = { 0 };

	for (int i = 0; i < VIEW_COUNT; i++)
		names[i] = reports[i]->name;
	return parse_choice(text, names, "view", view, error);
}

const char *report_finding(const struct finding *finding, struct audience audience)
{
	assert(reports[finding->view]->tell);
	return reports[finding->view]->tell(finding, audience);
}
