/* From the kernel's task tables to the task rows of a frame. */
#pragma once

#include "collect/tasks/known.h"
#include "collect/tasks/task_names.h"

/* What lasts from one frame to the next. */
struct tasks {
	struct task_names names;
	struct preference preference;
	struct map known;	  /* tasks that keep their rows while they sleep */
	struct map process_times; /* by pid, as of the last frame */
	struct map resident;	  /* the same for their memory */
	struct collection *collection;
	int_list pinned; /* by -p; these and the selected one keep their rows for ever */
	struct subject selected;
};

void harvest_tasks(struct tasks *tasks, struct reading *reading);
