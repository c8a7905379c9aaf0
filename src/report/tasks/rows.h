/* Which tasks are listed, summed how, and in what order. */
#pragma once

#include "base/map.h"
#include "report/tasks/columns.h"

/*
 * Without `threads`, a process is one row with no tid. Folded rows of one name, user and cgroup are
 * one row.
 */
task_list rows_build(const struct listing *listing, const struct frame *frame, struct arena *arena);
/* Keeps the order of last time, which is in `order`, wherever shares differ only by chance. */
void rows_steady(task_list *rows, const struct listing *listing, struct map *order,
		 struct arena *arena);
