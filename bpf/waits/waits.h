/* What waits.bpf.c shares with the collector, beyond shared.h. */
#pragma once

#include "bpf/common/wait_reasons.h"
#include "bpf/waits/locks.h"

/* Whose memory is read, to tell a lock from any other futex. */
enum { READS_NOBODY, READS_CHOSEN /* by a filter or the selection */, READS_ALL };

/* Fixed at load: the sizes of the tables of slots.h, and what may be read. */
struct wait_limits {
	__u32 thread_sets, quota_sets;
	__u32 row_sets; /* in each bank */
	__u32 shards;	/* of each histogram */
	__u32 lock_sets;
	__u32 reads_futexes;	   /* a READS_ value */
	__u64 descriptor_calls[8]; /* a bit for each system call whose first argument is one */
};

/* The nearest quota above a task, and the furthest: a container and its pod. */
#define QUOTA_LEVELS 2

/* A time in which a thread does one thing. */
struct interval {
	union doing doing;
	__u64 since_ns; /* what came before has been counted, or is in an earlier frame */
	__u64 began_ns; /* earlier than that after a migration, or from before we looked */
	__u64 stack;	/* the hash of its record; below SITE_SLOTS + 1, a site's slot plus 1 */
	__u64 quota_clocks[QUOTA_LEVELS]; /* at since_ns */
	__u32 quotas[QUOTA_LEVELS];	  /* their slots plus 1, or 0 */
	__u32 switches;	   /* the kernel's count for the thread, which shows a missed one */
	__u32 cpu;	   /* that it is waiting for */
	__u32 woken;	   /* and not preempted */
	__u32 lock;	   /* its slot plus 1: that it waits for, or whose release has woken it */
	__u16 is_timed;	   /* that wait ends by itself */
	__u16 is_examined; /* for whether it is a lock's, with the thread's memory */
	__u64 file; /* the id of what it is blocked on, with --io or in a call that is explained */
};

/* These follow the model's; collect/waits/account.c asserts it. */
enum { TERM_RUNNING, TERM_RUNNABLE, TERM_THROTTLED, TERM_BLOCKED, TERM_KINDS };

/* One thread's intervals, as far as they have ended in one bank. */
struct thread_sums {
	__u64 ns[TERM_KINDS];
	__u64 worst_ns, worst_end_ns; /* of the delays from a wake-up to running */
	__u64 longest_runnable_ns;    /* unbroken, whether it was woken or preempted */
	__u64 lost_ns[2];	      /* that found no row: of other waits, and of ordinary ones */
	__u64 lost_stack_ns[2];
	__u64 rows;
};

enum { THREAD_PASSES = 1, THREAD_IS_SUBJECT = 2 };

/* One thread. Its events are kept in order by the lock of its run queue. */
struct thread_state {
	__u64 epoch_seen; /* of its last event, plus 1 */
	struct interval now;
	struct party self, waker;
	__u64 runtime_ns; /* the scheduler's, when it last left a CPU */
	__u32 slot, flags;
	struct thread_sums sums[2];
	struct interval before; /* `now`, as it was before the first event of that epoch */
	__u64 leader_comm[2];
	__u64 address, regs;
	__u64 inner_id;	  /* see thread_id_of() */
	__u64 contended;  /* the kernel's lock that it is trying to take, or 0 */
	__u32 contention; /* the tracepoint's flags for that */
	__u32 log;	  /* its slot plus 1, or 0 */
	__s32 kernel_tid, kernel_pid;
	__u32 counted_in;  /* the slot plus 1 of the lock that has it among its waiters, or 0 */
	__u32 is_released; /* it is woken by a release of the lock that it waits for */
	__u32 uid;
	__u32 waker_ends; /* it is woken by the end of its own child, or of a thread of its process
			   */
};

static inline int may_read_thread(__u32 reads, __u32 flags, __u32 filtering)
{
	return reads == READS_ALL ? flags != 0
				  : reads == READS_CHOSEN &&
					    flags & (THREAD_IS_SUBJECT | filtering * THREAD_PASSES);
}

#define THREAD_IDS 65536
#define TAG_OF_THE_DEAD (~0ULL) /* the collector frees such a slot, once it has read it */

/* One thread's waits for one reason, in one bank. */
struct wait_row {
	struct wait_reason reason;
	__u64 thread_state;
	__u64 count, ns, max_ns;
	__u64 earlier_ns; /* of the same waits, before this bank */
};

/* Who has had a CPU, from since_ns until the next one's. */
struct cpu_holder {
	struct party who;
	__u64 since_ns;
};

#define HOLDERS 32
#define WATCHED_QUOTAS 32
#define SITE_FRAMES 32
#define SITE_SETS 256
#define SITE_SLOTS (SITE_SETS * SLOT_WAYS)

/* A place in the kernel where tasks block outside a system call; the innermost frame first. */
struct site {
	__u64 frames[SITE_FRAMES];
};

struct wait_cpu {
	__u64 task;	     /* that is running, as far as we know */
	__u32 thread_state;  /* its slot plus 1, or 0 */
	__u64 address;	     /* for address_of() */
	__u64 idle_until_ns; /* when it last left the idle task; for ever while it is in it */
	__u64 newest;	     /* counts the holders, which are a ring */
	__u32 throttled[WATCHED_QUOTAS]; /* slots plus 1, or 0 */
	struct cpu_holder holders[HOLDERS];
	/* What a hook works on, as it has little stack to spare on Linux 6.1. */
	struct site scratch;
	struct wait_row part;
	struct lock_shares shares;
	struct lock_search search;
} CACHE_ALIGNED;

/* One CPU's queue in a cgroup that has a quota. Its clock runs while it is throttled. */
struct quota {
	__u64 epoch_seen;	  /* of its last change, plus 1 */
	__u64 at_start_ns;	  /* its clock as that epoch began */
	__u64 total_ns, since_ns; /* since_ns is 0 while it is not throttled */
	__u64 released_ns;	  /* when it was last let go */
	__u64 group, cgroup;	  /* whose quota last ran out: its address and its id */
	__u64 queue, own_group;	  /* their addresses */
	__u64 epoch_used;	  /* when a task of it last came or went, plus 1 */
};

static inline __u64 quota_clock(const struct quota *quota, __u64 now)
{
	return quota->total_ns +
	       (quota->since_ns && now > quota->since_ns ? now - quota->since_ns : 0);
}

/* When the throttled part of an interval ended. Rivals have had the CPU before that part, and after
 * it.
 */
static inline __u64 quota_let_go(const struct quota *quota, __u64 earliest, __u64 now)
{
	if ((quota->since_ns && quota->since_ns < now) || quota->released_ns > now)
		return now;
	return quota->released_ns > earliest ? quota->released_ns : earliest;
}

#define QUOTA_NAME_SETS 32
#define QUOTA_DEPTH 8

/* The CPU controller may be in cgroup v1, and the cgroup may be gone when the frame ends. */
struct quota_name {
	__u32 ready, cut;
	char folders[QUOTA_DEPTH][128]; /* the innermost first */
};

enum { DELAYS_OF_ALL, DELAYS_OF_SUBJECT, DELAYS_KINDS };

struct wait_control {
	__s32 subject_pid[2], subject_tid[2]; /* by bank; -1 for nobody, or for no one thread */
	__u64 unseen;			      /* events that were missed, ever */
	__u64 unlisted;			      /* threads for which the first look found no room */
};
