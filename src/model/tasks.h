/* The tasks' section of a frame: a row for each thread, and for each group of short-lived tasks. */
#pragma once

#include "model/classes.h"

#define TASKS_MAX(cpus) ((cpus) > 512 ? 1350U : 2048U) /* keeps 1,024 CPUs within 2 MB of JSON */

#define SLEEPERS_MAX                                                                 \
	16384 /* rows beyond those, so that a frame is still a line that can be read \
	       */
#define LONGEST_PROCESSES 10

/* Which of the tasks that have slept through a frame have rows. */
enum { SLEEPERS_NONE, SLEEPERS_PROCESSES, SLEEPERS_THREADS, SLEEPERS_KINDS };

enum {
	TASK_THREAD,
	TASK_SHORT_LIVED, /* tasks that began and ended within the frame, summed by name */
	TASK_FOREIGN,	  /* outside our PID namespace, so it has no ids */
	TASK_KINDS
};

extern const char *const task_kind_names[], *const sleeper_names[];

struct task {
	int kind;
	int pid, tid, ppid;
	int ancestor;	  /* of a folded row: the nearest process that is older than the frame */
	int thread_count; /* of its process; NONE in a folded row */
	int64_t start_ns; /* NO_TIME in a folded row */
	int64_t uid;
	const char *user, *cgroup, *cmdline;
	char comm[COMM_SIZE], process[COMM_SIZE]; /* the thread's name, and its leader's */
	char state[2];
	int last_cpu;
	int prio; /* the kernel's: below 100 is real time, and 120 is nice 0 */
	int_list cpus;
	bool kthread;
	bool threads;	 /* folded threads of the process `ppid` */
	bool command;	 /* the kernel follows it: for the COMMAND, or for --children */
	bool descendant; /* of a process in the frame's `children_of` */
	bool asleep;	 /* it has this row only because sleepers are listed */
	uint64_t exited;
	struct counts samples;
	struct shares pct;
	double margin;
	/* So many of its samples are worth one independent one, for the split. Below 1 it counts
	 * as 1. */
	double design_effect;
	double summed_seconds;	 /* only in a sum of frames: the time that `pct` is the mean of */
	double stand_in_seconds; /* likewise: by its samples, in the frames that had no run time */
	uint64_t ipi_raised, ipi_received;
	uint64_t utime_ns, stime_ns, runtime_ns;
	uint64_t runnable_ns; /* that it had waited for a CPU, counted as each wait ends */
	uint64_t read_bytes, write_bytes; /* of storage */
	bool has_network, has_growth;
	uint64_t received_bytes, sent_bytes; /* by TCP and UDP */
	int64_t growth_bytes; /* of its process's resident memory, in one of its rows alone */
	uint64_t rss_bytes;   /* of its process */
	uint64_t total_ns;    /* run time in its whole life */
	uint64_t process_ns;  /* total_ns of all its process's threads, where there are several */
};

typedef LIST(struct task) task_list;

/* As /proc/meminfo has it, in bytes. */
struct memory {
	bool known;
	uint64_t total, available, swap_total, swap_free;
};

/* One of a COMMAND's processes that has ended. */
struct ended_process {
	int pid;
	char comm[COMM_SIZE];
	const char *cmdline;
	uint64_t runtime_ns, wall_ns;
	bool has_children;
};

struct ended_processes {
	bool known;
	LIST(struct ended_process) longest; /* in order */
	uint64_t lost;			    /* execs and exits that found no room in the ring */
};

/*
 * What the members of a group have in common. A branch is a process or a cgroup, and all below it.
 */
enum {
	GROUP_NONE,
	GROUP_NAME,
	GROUP_USER,
	GROUP_CGROUP,
	GROUP_CGROUP_BRANCH,
	GROUP_BRANCH,
	GROUP_KINDS
};

/* model/groups.h says who belongs to one. */
struct task_group {
	int kind;
	uint64_t id;   /* a uid, a pid, or the text_hash() of a name or a path */
	char name[48]; /* for people alone; the end of it, if it is long */
};

/*
 * What the user can select: a process, a thread with its pid, a CPU or a group. An id that does not
 * apply is NONE.
 */
struct subject {
	int pid, tid, cpu;
	struct task_group group;
};

#define NO_SUBJECT ((struct subject){ NONE, NONE, NONE })

static inline bool subject_equal(struct subject a, struct subject b)
{
	return a.pid == b.pid && a.tid == b.tid && a.cpu == b.cpu && a.group.kind == b.group.kind &&
	       a.group.id == b.group.id;
}

static inline bool subject_is_tasks(struct subject subject)
{
	return subject.pid != NONE || subject.group.kind;
}

/* The process that a row belongs to; NONE for folded processes, and outside our namespace. */
static inline int task_pid(const struct task *task)
{
	return task->threads ? task->ppid : task->pid;
}

/* Or is that one. `path` may be NULL. */
static inline bool cgroup_is_within(const char *path, const char *top)
{
	size_t length = strlen(top);

	return !strcmp(top, "/") ||
	       (path && !strncmp(path, top, length) && (!path[length] || path[length] == '/'));
}

static inline bool task_has_ended(const struct task *task)
{
	return task->state[0] == 'X' || task->state[0] == 'Z';
}

/* A group has none by this test, since its members depend on the frame. */
static inline bool subject_has_task(struct subject subject, const struct task *task)
{
	if (subject.tid != NONE)
		return task->tid == subject.tid;
	return subject.pid != NONE && task_pid(task) == subject.pid;
}

struct frame;

/* Adds another thread of the same frame. The margins add in squares. `cpus` stays the sum's own. */
void task_add(struct task *sum, const struct task *part);
/* Its run time, or where that is not counted what its samples stand for; NaN if it has neither. */
double task_seconds(const struct task *task, double frame_seconds);
/* Keeps it, with a copy of its text, if it is among the longest. */
void ended_processes_add(struct ended_processes *ended, const struct ended_process *process,
			 struct arena *arena);
