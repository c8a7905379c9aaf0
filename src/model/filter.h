/* The task filters, which apply to JSON too. */
#pragma once

#include "model/frame.h"

struct task_filter {
	int_list pids;
	bool children;	    /* their descendants too */
	int64_t uid;	    /* NONE for all */
	char user[64];	    /* in place of `uid`, where the name is another machine's */
	const char *cgroup; /* this one and those below it; NULL for all */
};

/* Another machine's cgroup, as frames have it. */
const char *filter_plain_cgroup(const char *path, struct arena *arena);
bool filter_is_set(const struct task_filter *filter);
bool filter_keeps(const struct task_filter *filter, const struct task *task);
/* Its stacks, without those that are known to fail the filter. It shares all but their rows. */
struct stack_sets filter_stacks(const struct task_filter *filter, const struct frame *frame,
				struct arena *arena);
/* The same for its waits. */
struct waits filter_waits(const struct task_filter *filter, const struct frame *frame,
			  struct arena *arena);
/* The same for the victims of its noise, and their worst disturbances. */
struct noise filter_noise(const struct task_filter *filter, const struct frame *frame,
			  struct arena *arena);
/* A copy that shares all but the rows that name tasks. Hidden tasks are moved to `filtered`. */
struct frame filter_frame(const struct task_filter *filter, const struct frame *frame,
			  struct arena *arena);
