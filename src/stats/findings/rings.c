#include "stats/findings/rings.h"

double ring_events_lost(const struct ring *ring)
{
	return fmax(0, real(ring->dropped)) +
	       (ring->delivered ? fmax(0, real(ring->overwritten)) : 0);
}

void rings_find(struct finding_scope scope, finding_list *findings)
{
	const struct ring *worst = NULL;

	list_each(ring, &scope.frame->rings)
		if (ring->kind != RING_OWN &&
		    ring_events_lost(ring) > (worst ? ring_events_lost(worst) : 0))
			worst = ring;
	if (!worst)
		return;

	/* The part of the frame that its trace lacks; all, where its traffic is not counted. */
	double share = fmin(1, ring_events_lost(worst) / real(worst->produced));

	*list_add(scope.arena, findings) = (struct finding){
		.kind = FINDING_DROPS,
		.severity = SEVERITY_WARNING,
		.victim = { worst->pid, NONE, NONE, worst->name },
		.culprit = NO_PARTY,
		.seconds = fmax(0, share * scope.frame->seconds),
		.view = VIEW_DROPS,
		.evidence = worst,
	};
}
