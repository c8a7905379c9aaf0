/* The task rows of a frame. */
#pragma once

#include "collect/tasks/task_names.h"
#include "feed/message.h"

struct tasks {
	struct task_names names;
	struct preference preference;
	struct map known;	  /* tasks that keep their rows while they sleep */
	struct map process_times; /* by pid, as of the last frame */
	int_list pinned;	  /* by -p */
	struct subject selected;
};

void tasks_init(struct tasks *tasks, const struct task_filter *filter);
void tasks_free(struct tasks *tasks);
/* Keeps rows for a process or thread from now on. False if there is none of that id. */
bool tasks_pin(struct tasks *tasks, struct kernel *kernel, int pid);
/* The same, until the next one is selected. */
void tasks_select(struct tasks *tasks, struct kernel *kernel, struct subject subject);
/* Marks a process, and in the kernel all that it will start, as the COMMAND. */
bool tasks_tag(struct kernel *kernel, int pid);
void tasks_read(struct tasks *tasks, struct reading *reading);
