/* What the user can select: a process, a thread or a CPU. */
#pragma once

#include "model/values.h"

/* A thread has its process's pid too. What does not apply is NONE. */
struct subject {
	int pid, tid, cpu;
};

#define NO_SUBJECT ((struct subject){ NONE, NONE, NONE })

struct task;

bool subject_equal(struct subject a, struct subject b);
bool subject_has_task(struct subject subject, const struct task *task);
