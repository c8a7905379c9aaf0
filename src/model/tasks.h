/* The tasks' section of a frame: a row for each thread, and for each group of short-lived tasks. */
#pragma once

#include "model/classes.h"

#define TASKS_MAX(cpus) ((cpus) > 512 ? 1400U : 2048U) /* keeps 1,024 CPUs within 2 MB of JSON */

enum {
	TASK_THREAD,
	TASK_FOLDED,  /* tasks that began and ended within the frame, summed by name */
	TASK_FOREIGN, /* outside our PID namespace, so it has no ids */
	TASK_KINDS
};

extern const char *const task_kind_names[];

struct task {
	int kind;
	int pid, tid, ppid;
	int64_t start_ns; /* NO_TIME in a folded row */
	int64_t uid;
	const char *user, *cgroup, *cmdline;
	char comm[COMM_SIZE], process[COMM_SIZE]; /* the thread's name, and its leader's */
	char state[2];
	int last_cpu;
	int prio; /* the kernel's: below 100 is real time, and 120 is nice 0 */
	int_list cpus;
	bool kthread;
	bool threads; /* folded threads of the process `ppid` */
	bool command; /* the COMMAND, or one of its descendants */
	uint64_t exited;
	struct counts samples;
	struct shares pct;
	double margin;
	double summed_seconds; /* only in a sum of frames: the time that `pct` is the mean of */
	uint64_t ipi_raised, ipi_received;
	uint64_t utime_ns, stime_ns, runtime_ns;
	uint64_t runnable_ns; /* that it had waited for a CPU, counted as each wait ends */
	uint64_t total_ns;    /* run time in its whole life */
	uint64_t process_ns;  /* total_ns of all its process's threads, where there are several */
};

typedef LIST(struct task) task_list;

/*
 * What the user can select: a process, a thread with its pid, or a CPU. What does not apply is
 * NONE.
 */
struct subject {
	int pid, tid, cpu;
};

#define NO_SUBJECT ((struct subject){ NONE, NONE, NONE })

static inline bool subject_equal(struct subject a, struct subject b)
{
	return a.pid == b.pid && a.tid == b.tid && a.cpu == b.cpu;
}

static inline bool subject_has_task(struct subject subject, const struct task *task)
{
	if (subject.tid != NONE)
		return task->tid == subject.tid;
	return subject.pid != NONE &&
	       (task->pid == subject.pid || (task->threads && task->ppid == subject.pid));
}

struct frame;

/* Adds another thread of the same frame. The margins add in squares. `cpus` stays the sum's own. */
void task_add(struct task *sum, const struct task *part);

/* The sum of the subject's threads. False if the frame has none. */
bool subject_sum(struct subject subject, const struct frame *frame, struct task *sum);
