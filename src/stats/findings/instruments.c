/* The statistics' table of instruments: those that offer findings. */
#include <assert.h>

#include "stats/findings/finding.h"

finder samples_find, rings_find, waits_find, noise_find, memory_find, signs_find;

static finder *const finders[] = { samples_find, rings_find,  waits_find,
				   noise_find,	 memory_find, signs_find };

/* A sign says less than an instrument's finding does. */
static int gravest_first(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;

	return a->severity != b->severity			? COMPARE(b->severity, a->severity)
	       : (a->view == VIEW_WHY) != (b->view == VIEW_WHY) ? COMPARE(a->view, b->view)
	       : a->seconds != b->seconds			? COMPARE(b->seconds, a->seconds)
								: COMPARE(a->view, b->view);
}

finding_list findings_of(struct finding_scope scope)
{
	finding_list findings = { 0 };

	for (size_t i = 0; i < COUNT_OF(finders); i++)
		finders[i](scope, &findings);
	list_each(finding, &findings)
		assert(finding->evidence && !isnan(finding->seconds));
	list_sort(&findings, gravest_first);
	return findings;
}
