#include "feed/aid_choice.h"

#include "stats/why/diagnose.h"
#include "stats/why/rules.h"

/* These have hooks on every switch and every send, so their cost is the load's to decide. */
#define COSTLY_AIDS (AID(WAITS) | AID(IO))
#define AFFORDABLE_PCT 4 /* of the CPU on which all hooks take most */
/* Seconds of that CPU. A burst, such as our own start, stays under it; a costly load does not. */
#define EXCESS_MAX 0.08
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

static bool may_become_hang(const struct wait *wait, const struct frame *frame)
{
	return wait->ongoing && wait_cannot_be_broken(wait) && wait->kind != BLOCK_STOPPED &&
	       wait_seconds(wait) >= frame->seconds - SLACK_SECONDS && !wait_hangs(wait);
}

/* A climb and a hang are watched before they are long enough for a finding. */
static unsigned aids_pointed_to(const struct frame *frame)
{
	struct arena arena = { 0 };
	finding_list findings = diagnose_frame(frame, NULL, &arena);
	unsigned aids = 0;

	list_each(finding, &findings)
		for (const struct finding *link = finding; link;
		     link = finding_grounds(link)->held_up)
			aids |= finding_grounds(link)->form == FORM_IPIS ? 0
									 : aids_of_kind[link->kind];
	list_each(grower, &frame->memory_use.growers)
		if (grower->trend == TREND_CLIMBS && grower->seconds >= CLIMB_SECONDS &&
		    grower->change_bytes >= NOTABLE_CLIMB && grower->process.pid != frame->cost.pid)
			aids |= AID(MEMORY_STACKS);
	list_each(wait, &frame->waits.rows)
		aids |= may_become_hang(wait, frame) ? AID(WAITS) : 0;
	arena_free(&arena);
	return aids;
}

static void count_cost(struct aid_choice *choice, const struct frame *frame)
{
	if (choice->paused > 0) {
		choice->paused -= frame->seconds;
		return;
	}
	choice->excess = fmax(0, choice->excess + (frame->cost.hooks_pct - AFFORDABLE_PCT) / 100 *
							  frame->seconds);
	if (choice->excess < EXCESS_MAX)
		return;
	choice->paused = PAUSE_SECONDS;
	choice->excess = 0;
}

unsigned aid_choice_take(struct aid_choice *choice, const struct frame *frame)
{
	unsigned pointed = aids_pointed_to(frame), aids = FIRST_AIDS;

	count_cost(choice, frame);
	if (choice->paused > 0)
		aids &= ~COSTLY_AIDS;
	for (int aid = 0; aid < AIDS; aid++) {
		double *left = &choice->pointed_to[aid];

		*left = pointed & 1U << aid ? KEPT_SECONDS : fmax(0, *left - frame->seconds);
		aids |= *left > 0 ? 1U << aid : 0;
	}
	return aids;
}
