/* A finding: who loses how much time, and to whom. It has no words; report/findings gives those. */
#pragma once

#include "model/filter.h"
#include "model/findings.h"
#include "model/views.h"

/* A view's own finding can also be of these kinds, which never leave the program. */
enum {
	FINDING_NOTHING = FINDING_KINDS, /* it was looked for, and nothing stands out */
	FINDING_BLOCKED,		 /* in a way that has no kind of its own */
	FINDING_KILL,
};

/* Only the last two are shown outside the finding's own view. */
enum severity { SEVERITY_DETAIL, SEVERITY_NOTICE, SEVERITY_WARNING };

/* Of one task's or one CPU's time. A smaller loss is a detail. */
#define NOTABLE_LOSS 0.1
/* In bytes. Any program's caches take less than this as they warm up. */
#define NOTABLE_CLIMB (4 << 20)

struct finding {
	int kind;
	enum severity severity;
	struct finding_party victim, culprit;
	double seconds;	      /* of the victim's time that are lost, or wrongly accounted */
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
