/* The table of tasks, with the columns that the user has chosen, and the lines above it. */
#pragma once

#include "report/sheet.h"
#include "report/tasks/rows.h"

/* With no `screen`, whose width would choose, the extra columns show only if they are wanted. */
struct table task_table(const entry_list *rows, const struct frame *frame,
			const struct listing *listing, bool screen, struct arena *arena);
/* "memory 1.2G used of 7.8G  swap 0 used of 2.0G" */
struct line task_report_memory(const struct memory *memory);
/* "program cc1", "make (412) and below" */
struct line group_in_words(const struct task_group *group);
/* What a listing of sleepers lacks, or nothing. */
struct line task_report_sleepers(const struct listing *listing, const struct frame *frame);
