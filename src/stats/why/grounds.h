/* The evidence of a diagnosis's finding: the figures that its sentence gives. */
#pragma once

#include "stats/findings/finding.h"

#define HANG_SECONDS 3

/* The function of a program's own code that has most of its samples or bytes. */
struct hot_spot {
	const char *function; /* NULL if there are no stacks, or none stands out */
	const char *line;     /* "store.c:88", its heaviest; or NULL */
	double pct, margin;
};

/* Some kinds have several sentences. */
enum {
	FORM_USUAL,
	FORM_SIGN, /* the instrument that would name the culprit was off */
	FORM_DEADLOCK,
	FORM_WAKER, /* a wait for another process, on a socket or in any other way */
	FORM_OVERFLOWS,
	FORM_RETRANSMITS,
	FORM_ENDED, /* a process has grown until its end */
	FORM_KILL,
	FORM_IPIS,
};

/* The window of a longer time in which a finding was worst. */
struct phase {
	const struct frame *frame; /* its sum, which the finding's figures are of */
	double seconds;		   /* of all windows that had the finding */
};

struct grounds {
	int form;
	const char *thing; /* the disk, cgroup, address or interrupt that it is about; or NULL */
	const void *row;   /* of the frame, the heaviest; the rule says of which type */
	const struct wait *wait; /* the victim's heaviest, where its evidence is in Waits */
	double suffered;	 /* the seconds of the victim that is named */
	double culprit_pct;	 /* its part of the cause */
	double count;		 /* of the events that make it: forks, IPIs, overflows */
	double idle_cpus;
	double kernel_pct; /* of a task's own time */
	struct hot_spot spot;

	/* In a chain: the finding whose culprit is its victim, and whose time it takes too. */
	const struct finding *held_up;
	bool is_cut_short; /* its chain may go on, but a filter has left out its culprit's waits */
	unsigned stands_for; /* a bit for the kind of each finding that it makes needless */
	struct phase phase;  /* it has no frame if the finding holds for the whole time */
};

static inline const struct grounds *finding_grounds(const struct finding *finding)
{
	return finding->evidence;
}

/* Gives it a copy of its grounds that may be changed, as other findings may have the same. */
static inline struct grounds *finding_own_grounds(struct finding *finding, struct arena *arena)
{
	struct grounds *grounds = arena_copy(arena, finding->evidence, sizeof(*grounds));

	finding->evidence = grounds;
	return grounds;
}

/* Who suffers at the far end of its chain. */
static inline const struct finding *finding_first_link(const struct finding *finding)
{
	while (finding_grounds(finding)->held_up)
		finding = finding_grounds(finding)->held_up;
	return finding;
}

/* A bit for each kind that it tells of. */
static inline unsigned finding_kinds(const struct finding *finding)
{
	unsigned kinds = 0;

	for (; finding; finding = finding_grounds(finding)->held_up)
		kinds |= 1U << finding->kind | finding_grounds(finding)->stands_for;
	return kinds;
}
