/* Findings as they leave the program: in JSON, in a summary and in the report. */
#pragma once

#include "model/values.h"

enum {
	FINDING_CPU,	    /* a task is bound by its own code */
	FINDING_CONTENTION, /* other tasks had the CPU */
	FINDING_QUOTA,
	FINDING_LOCK,
	FINDING_DISK,
	FINDING_NETWORK,
	FINDING_MEMORY,	 /* that grows, or has run out */
	FINDING_RECLAIM, /* or any other stall for memory */
	FINDING_FORKS,
	FINDING_INTERRUPTS,
	FINDING_STEAL,
	FINDING_HUNG,
	FINDING_DROPS,
	FINDING_DISAGREE, /* the accounts of a CPU's time differ, or cannot be compared */
	FINDING_KINDS
};

extern const char *const finding_names[];

/* A victim or a culprit. Whatever is not known of it, or does not apply, is NONE or NULL. */
struct finding_party {
	int pid, tid, cpu;
	const char *name; /* of a task, an interrupt, a ring or a cgroup */
	const char *cgroup;
	const char *function, *path; /* in which a culprit does it, and to which file */
	int namesakes; /* further processes of that name that it stands for; `pid` is the heaviest
			*/
};

#define NO_PARTY ((struct finding_party){ NONE, NONE, NONE })

struct worded_finding {
	int kind;
	unsigned links; /* a bit for its kind, each link's, and those that it makes needless */
	double seconds;
	struct finding_party victim, culprit;
	const char *text, *advice;
};

typedef LIST(struct worded_finding) worded_list;

/* What is wrong in some stretch of time, and what could be looked for. */
struct diagnosis {
	bool known;
	double seconds;
	worded_list findings;		      /* the weightiest first */
	unsigned checked;		      /* a bit for each kind, found or not */
	const char *unchecked[FINDING_KINDS]; /* why each of the others could not be */
};
