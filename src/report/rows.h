/* Which tasks are listed, summed how, and in what order. */
#pragma once

#include "base/map.h"
#include "model/filter.h"
#include "report/table.h"

/* The columns of the task table, in order. */
enum {
	SORT_PID,
	SORT_PARENT,
	SORT_USER,
	SORT_PRIORITY,
	SORT_STATE,
	SORT_LAST_CPU,
	SORT_CPU,
	SORT_MARGIN,
	SORT_USER_PCT,
	SORT_KERNEL_PCT,
	SORT_GUEST_PCT,
	SORT_USER_SAMPLES,
	SORT_KERNEL_SAMPLES,
	SORT_RAISED,
	SORT_RECEIVED,
	SORT_TIME,
	SORT_CGROUP,
	SORT_COMMAND,
	SORT_COUNT
};

struct listing {
	struct task_filter filter;
	char name[64]; /* part of a name, in any case */
	bool threads, hide_kthreads, reverse, command_line;
	int sort;
	unsigned wanted, unwanted; /* columns, as bit masks; the rest show where there is room */
};

typedef LIST(struct task) task_list;

/*
 * Without `threads`, a process is one row with no tid. Folded rows of one name, user and cgroup are
 * one row.
 */
task_list rows_build(const struct listing *listing, const struct frame *frame, struct arena *arena);
/* Keeps the order of last time, which is in `order`, wherever shares differ only by chance. */
void rows_steady(task_list *rows, const struct listing *listing, struct map *order,
		 struct arena *arena);
double rows_value(const struct task *task, int sort); /* what is greater comes first */

/* Adds counts, times and shares. The margins add in squares. `cpus` stays the sum's own. */
void task_add(struct task *sum, const struct task *part);
/* The sum of the subject's threads. False if the frame has none. */
bool rows_of_subject(struct subject subject, const struct frame *frame, struct task *sum);
