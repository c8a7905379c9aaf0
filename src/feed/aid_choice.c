#include "feed/aid_choice.h"

#include "stats/why/diagnose.h"

/* These have hooks on every switch and every send, so their cost is the load's to decide. */
#define COSTLY_AIDS (AID(WAITS) | AID(IO))
#define COSTLY_PCT 2
#define PAUSE_SECONDS 30
#define KEPT_SECONDS 10
#define CLIMB_SECONDS 2.5

static const unsigned aids_of_kind[FINDING_KINDS] = {
	[FINDING_CONTENTION] = AID(WAITS),
	[FINDING_QUOTA] = AID(WAITS),
	[FINDING_LOCK] = AID(WAITS) | AID(HOLDER_STACKS),
	[FINDING_DISK] = AID(WAITS) | AID(IO),
	[FINDING_NETWORK] = AID(WAITS) | AID(IO),
	[FINDING_INTERRUPTS] = AID(NOISE),
	[FINDING_HUNG] = AID(WAITS),
};

/* A climb is watched before it is long enough for a finding, so that this can name its code. */
static unsigned aids_pointed_to(const struct frame *whole)
{
	struct frame frame = *whole;
	struct arena arena = { 0 };
	unsigned aids = 0;

	frame.stacks = (struct stack_sets){ 0 };

	finding_list findings = diagnose_frame(&frame, NULL, &arena);

	list_each(finding, &findings)
		for (const struct finding *link = finding; link;
		     link = finding_grounds(link)->held_up)
			aids |= finding_grounds(link)->form == FORM_IPIS ? 0
									 : aids_of_kind[link->kind];
	list_each(grower, &frame.memory_use.growers)
		if (grower->trend == TREND_CLIMBS && grower->seconds >= CLIMB_SECONDS &&
		    grower->change_bytes >= NOTABLE_CLIMB && grower->process.pid != frame.cost.pid)
			aids |= AID(MEMORY_STACKS);
	arena_free(&arena);
	return aids;
}

unsigned aid_choice_take(struct aid_choice *choice, const struct frame *frame)
{
	unsigned pointed = aids_pointed_to(frame), aids = FIRST_AIDS;

	if (choice->paused > 0)
		choice->paused -= frame->seconds;
	else if (frame->cost.hooks_pct > COSTLY_PCT)
		choice->paused = PAUSE_SECONDS;
	if (choice->paused > 0)
		aids &= ~COSTLY_AIDS;
	for (int aid = 0; aid < AIDS; aid++) {
		double *left = &choice->pointed_to[aid];

		*left = pointed & 1U << aid ? KEPT_SECONDS : fmax(0, *left - frame->seconds);
		aids |= *left > 0 ? 1U << aid : 0;
	}
	return aids;
}
