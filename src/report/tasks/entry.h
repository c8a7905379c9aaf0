/* One line of the table of tasks: a thread, or the sum of some. */
#pragma once

#include "model/frame.h"

struct task_entry {
	struct task task;	/* its counts are summed; in a tree, over the whole branch */
	struct subject subject; /* NO_SUBJECT for short-lived tasks, and for a plain total */
	const char *label;	/* of a group or a total; NULL for a task */
	const char *twigs;	/* the tree's lines in front of the name; may be NULL */
	bool has_tasks, is_total;
	bool has_branch, is_closed; /* there are rows below it; and they are left out */

	double cpu_pct, own_pct; /* the second is without the rest of its branch */
	bool is_estimated;	 /* samples stand in for some of the run time */
	uint64_t count;		 /* of threads in a process, and else of processes */
	uint64_t processes, ended_processes;
	uint64_t own_exits;

	/* One of its own threads that has not ended, or NONE. */
	int living_tid;
	int64_t living_start_ns;
};

typedef LIST(struct task_entry) entry_list;

/* Its run time, divided as its samples are, in percent of one CPU. */
struct run_split {
	double user, kernel, guest;
	double margin;	 /* the most that may belong to the other side, at 95% */
	bool is_rough;	 /* from few samples */
	bool is_unknown; /* it has none; then the parts are 0, and the margin is all of it */
};

struct task_entry entry_of_thread(const struct task *task, const struct frame *frame);
struct task_entry entry_of_group(struct task_group group,
				 const char *label); /* with no tasks yet */
/* Adds the counts, but for memory, which the threads of one process share. */
void entry_add_counts(struct task_entry *sum, const struct task_entry *part);
/* Adds all of a process or of a group. Unless `sum` is a process, it keeps only what the two share.
 */
void entry_add(struct task_entry *sum, const struct task_entry *part);
struct run_split entry_split(const struct task_entry *entry);
const char *entry_name(const struct task_entry *entry);
