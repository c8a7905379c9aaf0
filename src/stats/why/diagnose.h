/* Runs the rules, follows each chain to its root, and says each cause once. */
#pragma once

#include "stats/why/grounds.h"
#include "stats/why/query.h"

#define FINDINGS_MAX FINDING_KINDS /* so that each kind that is found can be listed */

struct conclusion {
	/* The weightiest first. Each one's evidence is a `struct grounds`, which points into the
	 * frame. */
	finding_list findings;
	struct finding_party undecided; /* it grows, but not yet for long enough; or NO_PARTY */
};

struct conclusion diagnose(const struct frame *frame, const struct coverage *coverage,
			   struct why_scope scope, struct arena *arena);
/* Quickly, and so without the culprits' functions. `filter` may be NULL. */
finding_list diagnose_briefly(const struct frame *frame, const struct coverage *coverage,
			      const struct task_filter *filter, struct arena *arena);
finding_list diagnose_frame(const struct frame *frame, const struct task_filter *filter,
			    struct arena *arena); /* the same of a single frame */
/* Adds those of other diagnoses that are not said already, and ranks them all. */
void findings_admit(finding_list *findings, finding_list others, struct arena *arena);
/* The same in two diagnoses for what is the same cause. */
uint64_t finding_identity(const struct finding *finding);
