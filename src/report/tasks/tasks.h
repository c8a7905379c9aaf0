/* The table of tasks, with the columns that the user has chosen. */
#pragma once

#include "report/sheet.h"
#include "report/tasks/rows.h"

/* With no `screen`, whose width would choose, the extra columns show only if they are wanted. */
struct table task_table(const task_list *rows, const struct frame *frame,
			const struct listing *listing, bool screen, struct arena *arena);
