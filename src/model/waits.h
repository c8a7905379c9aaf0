/* The waits' section of a frame: how threads spent their wall time, and what they waited for. */
#pragma once

#include "base/hist.h"
#include "base/text.h"
#include "model/tasks.h"

#define WAITS_MAX 2048 /* rows of one frame, and as many walls */
#define CULPRIT_NAME_SIZE 24

/* The terms of the wall time. A wait has any but the first. */
enum { STATE_RUNNING, STATE_RUNNABLE, STATE_THROTTLED, STATE_BLOCKED, STATE_COUNT };
/* How a task is blocked. The last two are ordinary: idle tasks do nothing else. */
enum { BLOCK_DISK, BLOCK_UNINTERRUPTIBLE, BLOCK_SLEEP, BLOCK_STOPPED, BLOCK_KINDS };
enum { CULPRIT_UNKNOWN, CULPRIT_TASK, CULPRIT_INTERRUPT, CULPRIT_IDLE };

enum { LOCK_NONE, LOCK_FUTEX, LOCK_GIL, LOCK_FILE, LOCK_KERNEL, LOCK_KINDS };

extern const char *const state_names[], *const block_names[];
extern const char *const lock_names[]; /* the first is that of LOCK_FUTEX */

/* The ids are NONE outside our PID namespace, and in a row that is several tasks' of one name. */
struct thread {
	int pid, tid;
	char comm[COMM_SIZE];
};

/* Who woke a task, or had its CPU. */
struct culprit {
	int kind;
	int pid, tid;
	char name[CULPRIT_NAME_SIZE];
};

#define NO_CULPRIT ((struct culprit){ CULPRIT_UNKNOWN, NONE, NONE })

/*
 * Where a thread was: its stack, the outermost function first, and the innermost of its own code.
 */
struct place {
	name_list stack;
	const char *function;
	const char *caller; /* of that, where it is deep enough to be a helper that many use */
};

/* What a blocked thread waits for, if that is a lock, and who has it meanwhile. */
struct wait_lock {
	int kind;
	const char *name;
	uint64_t address; /* which tells it from others while its name may still change; or 0 */
	uint64_t id;	  /* the collector's own, which no recording has */
	bool has_holder;
	bool handed_over; /* nobody had it: its next owner had been woken, and was not running yet
			   */
	bool deadlocked;  /* its holder waits for this thread, directly or through others */
	struct thread holder;
	struct place place; /* of the holder, for the most part */
};

/* The process at the other end of a socket, or the one that has put most load on a disk. */
struct wait_other {
	bool known;
	struct thread process; /* its tid is its pid */
	const char *path;      /* of a disk's: its heaviest file, or NULL */
	double pct;	       /* likewise: its part of the disk's bytes */
};

/* One thread's waits for one reason. */
struct wait {
	struct thread thread;
	int state;
	int kind;	    /* NONE unless it is blocked */
	const char *on;	    /* a system call, "page_fault" or a kernel function */
	const char *cgroup; /* whose quota has throttled it */
	struct culprit by;
	bool ongoing;	 /* it is blocked still, so nobody has woken it, and max_ns is its age */
	bool joins;	 /* the end of its own child, or of a thread of its process, has woken it */
	uint64_t count;	 /* of those that have ended */
	uint64_t ns;	 /* inside the frame */
	uint64_t max_ns; /* of the longest, also outside it */
	uint64_t earlier_ns; /* that those which have ended had lasted before the frame */
	struct wait_lock lock;
	const char *file; /* or socket, that it was on; only with --io, and in a call's account */
	const char *function; /* of its own code, in which it waited; only in a call's account */
	const char *disk;
	struct wait_other peer, rival;
};

/* All of one thread's time in the frame. Its rows add up to the three terms that are waits. */
struct wall {
	struct thread thread;
	uint64_t ns[STATE_COUNT];
};

/* From a wake-up to running. */
struct wake_delays {
	bool known;
	struct subject subject; /* NO_SUBJECT for all tasks that pass the filters */
	struct hist ns;
	struct thread worst; /* who had the longest */
	int64_t worst_end_ns;
};

/* One unbroken wait for a CPU, throttling included. The rows divide it among the rivals. */
struct runnable_wait {
	struct thread thread;
	uint64_t ns; /* from its start, ended or not; 0 if there is none */
};

typedef LIST(struct wait) wait_list;
typedef LIST(struct wall) wall_list;

/*
 * A thread is followed if it is selected, passes a filter or is a COMMAND's. Only those have walls
 * and ordinary waits.
 */
struct waits {
	bool known;
	bool narrowed; /* a filter or a COMMAND has left out all others */
	wait_list rows;
	uint64_t rest_ns; /* of waits that have no row */
	wall_list walls;
	struct wake_delays delays, subject_delays;
	struct runnable_wait longest_runnable; /* of all tasks that pass the filters */
};

static inline bool wait_is_sleep(const struct wait *wait)
{
	return wait->kind == BLOCK_SLEEP || wait->kind == BLOCK_STOPPED;
}

static inline bool wait_is_ordinary(const struct wait *wait)
{
	return wait_is_sleep(wait) && !wait->lock.kind;
}

static inline bool subject_has_thread(struct subject subject, const struct thread *thread)
{
	return subject.tid != NONE ? thread->tid == subject.tid
				   : subject.pid != NONE && thread->pid == subject.pid;
}

static inline uint64_t wall_total(const struct wall *wall)
{
	return wall->ns[STATE_RUNNING] + wall->ns[STATE_RUNNABLE] + wall->ns[STATE_THROTTLED] +
	       wall->ns[STATE_BLOCKED];
}

struct brief culprit_interrupt(const struct culprit *culprit); /* "irq nvme0q1", "a timer" */

struct place place_copy(const struct place *place, struct arena *arena);
struct wait wait_copy(const struct wait *wait, struct arena *arena); /* with all of its texts */
/* For showing: the holder of its lock becomes its culprit, as its waker may be a fellow victim. */
void wait_blame_holder(struct wait *wait);
uint64_t
wait_lock_key(const struct wait_lock *lock); /* of the lock, whoever holds it; 0 for none */
bool lock_name_is_address(const char *name); /* "0x10" or "0x10 of serve", and no variable's */

struct frame_sum;

/* These three add to a sum's section. */
void waits_count(struct frame_sum *sum, const struct wait *wait);
void waits_count_wall(struct frame_sum *sum, const struct wall *wall);
void waits_count_runnable(struct frame_sum *sum, struct runnable_wait longest);
/*
 * Says less of the lightest until each list is within `most`, and loses no time. If it has had to,
 * it returns true, and the sum must be rebuilt before more is added.
 */
bool waits_fit(struct frame_sum *sum, size_t most);
/* With the heaviest rows first. */
struct waits waits_copy(const struct waits *waits, struct arena *arena);
