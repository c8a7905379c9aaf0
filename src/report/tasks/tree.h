/* Rows as a tree: each has the sum of its branch, and the rows below it follow in their order. */
#pragma once

#include "report/tasks/columns.h"

/* A process hangs from its nearest ancestor that has a row. `parents` is from parents_of(). */
entry_list tree_of_processes(entry_list processes, const struct map *parents,
			     const struct listing *listing, struct arena *arena);
/* It adds the cgroups that have no task of their own. */
entry_list tree_of_cgroups(entry_list cgroups, const struct listing *listing, struct arena *arena);
