/* Runs the rules, follows each chain to its root, and says each cause once. */
#pragma once

#include "stats/why/grounds.h"
#include "stats/why/query.h"

#define FINDINGS_MAX 12

/* The weightiest first. Each one's evidence is a `struct grounds`, which points into the frame. */
finding_list diagnose(const struct frame *frame, const struct coverage *coverage,
		      struct why_scope scope, struct arena *arena);
finding_list diagnose_frame(const struct frame *frame, const struct task_filter *filter,
			    struct arena *arena);
/* The same in two diagnoses for what is the same cause. */
uint64_t finding_identity(const struct finding *finding);
