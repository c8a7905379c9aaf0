/* A diagnosis in words, for the Why view, plain text, JSON and the report. */
#pragma once

#include "report/sheet.h"
#include "stats/why/phases.h"

/* Of what was concluded from that frame, in its order. It points only into the arena. */
struct diagnosis diagnosis_in_words(const struct conclusion *conclusion, const struct frame *frame,
				    const struct coverage *coverage, const struct header *header,
				    struct arena *arena);
/* The same from the evidence and its phases, if any, for the tasks that pass the filter. */
struct diagnosis diagnosis_of(const struct evidence *evidence, const struct phases *phases,
			      const struct task_filter *filter, const struct header *header,
			      struct arena *arena);
/* "3 findings in 10 s", or that nothing is wrong. */
struct line diagnosis_headline(const struct diagnosis *diagnosis);
struct brief finding_weight_in_words(double seconds);
void diagnosis_write(struct sheet *sheet, const struct diagnosis *diagnosis);
