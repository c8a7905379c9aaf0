/* The names of a task row that BPF cannot give: its user, its cgroup and its command line. */
#pragma once

#include "collect/collection.h"

struct task_names {
	struct lookup *lookup, *cmdlines;
	const char *cgroup; /* of --cgroup, or NULL */
	struct map removed; /* cgroups, by id */
	uint64_t removals;  /* how many of the kernel's notes have been taken */
};

struct unnamed_task {
	struct task *task;
	uint64_t cgroup;
	bool in_cgroup; /* of --cgroup */
	bool wants_cmdline;
};

void task_names_init(struct task_names *names, const char *cgroup);
void task_names_free(struct task_names *names);
/* Waits a tenth of a second at most. What is not known by then stays NULL in this frame. */
void task_names_fill(struct task_names *names, const struct unnamed_task *rows, size_t count,
		     struct reading *reading);
/* NULL until a later frame, if it has not been looked up yet. */
const char *task_names_user(struct task_names *names, int64_t uid, struct arena *arena);
