/* Which tasks are listed, summed how, and in what order. */
#pragma once

#include "report/tasks/columns.h"

/*
 * A process's row has no tid. Folded rows of one name, user and cgroup are one row. The rows point
 * into the frame.
 */
entry_list rows_build(const struct listing *listing, const struct frame *frame,
		      struct arena *arena);
/* The sum of all that is listed. Within an opened group, that is its subject. */
struct task_entry rows_total(const struct listing *listing, const struct frame *frame,
			     struct arena *arena);
