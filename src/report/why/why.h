/* A diagnosis in words, for the Why view, plain text, JSON and the report. */
#pragma once

#include "report/sheet.h"
#include "stats/why/diagnose.h"

/* Of the findings in that frame, in their order. It points only into the arena. */
struct diagnosis diagnosis_in_words(const finding_list *findings, const struct frame *frame,
				    const struct header *header, struct arena *arena);
/* The same from the evidence, for the tasks that pass the filter. */
struct diagnosis diagnosis_of(const struct evidence *evidence, const struct task_filter *filter,
			      const struct header *header, struct arena *arena);
/* "3 findings in 10 s", or that nothing is wrong. */
struct line diagnosis_headline(const struct diagnosis *diagnosis);
struct brief finding_weight_in_words(double seconds);
void diagnosis_write(struct sheet *sheet, const struct diagnosis *diagnosis);
