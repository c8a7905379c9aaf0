/* A finding: who loses how much time, and to whom. It has no words; report/findings gives those. */
#pragma once

#include "model/filter.h"
#include "model/views.h"

enum {
	FINDING_NOTHING,    /* it was looked for, and nothing stands out */
	FINDING_CONTENTION, /* other tasks had the CPU */
	FINDING_QUOTA,
	FINDING_DISK,
	FINDING_LOCK,
	FINDING_BLOCKED, /* in any other way */
	FINDING_INTERRUPTS,
	FINDING_STEAL,
	FINDING_RECLAIM, /* or any other stall for memory */
	FINDING_KILL,
	FINDING_DROPS,
	FINDING_DISAGREE, /* the accounts of a CPU's time differ, or cannot be compared */
};

/* Only the last two are shown outside the finding's own view. */
enum severity { SEVERITY_DETAIL, SEVERITY_NOTICE, SEVERITY_WARNING };

/* Of one task's or one CPU's time. A smaller loss is a detail. */
#define NOTABLE_LOSS 0.1

/* A victim or a culprit. Whatever is not known of it, or does not apply, is NONE or NULL. */
struct finding_party {
	int pid, tid, cpu;
	const char *name; /* of a task, an interrupt, a ring or a cgroup */
};

#define NO_PARTY ((struct finding_party){ NONE, NONE, NONE })

struct finding {
	int kind;
	enum severity severity;
	struct finding_party victim, culprit;
	double seconds;	      /* of the victim's time that are lost, or wrongly accounted */
	double margin;	      /* of those, at 95%; 0 where they are timed and not sampled */
	int view;	      /* that shows the evidence, and whose report words it */
	const void *evidence; /* see the function that makes it. It lasts as long as the frame */
};

typedef LIST(struct finding) finding_list;

/* Where to look. */
struct finding_scope {
	const struct frame *frame;
	const struct task_filter *filter; /* may be NULL */
	struct arena *arena;
};

/* An instrument's row in instruments.c. It adds nothing where the frame lacks its section. */
typedef void finder(struct finding_scope scope, finding_list *findings);

/* Of all instruments, the most severe first, and then the weightiest. */
finding_list findings_of(struct finding_scope scope);
