/* Why a thread waits, as the waits and the accounts of slow calls both have it. */
#pragma once

/* A task, an interrupt or an idle CPU. With an empty name it is nobody that we know. */
struct party {
	__u64 name[3];
	__s32 pid, tid; /* the viewer's */
};

enum { PARTY_INTERRUPT = -1, PARTY_IDLE = -2 }; /* in place of a pid */

/* What a task is blocked on. `which` is the number of a call, the slot of a site, or for a call
 * that has been restarted the lower half of the address of the function that goes on with it. */
enum {
	ON_NOTHING,
	ON_SYSCALL,
	ON_COMPAT_SYSCALL,
	ON_SITE,
	ON_SIGNAL,
	ON_TRACER,
	ON_FREEZER,
	ON_RESTART
};

/* One word, so that the first look at a task cannot write over what an event has just said. */
union doing {
	__u64 word;
	struct {
		__u8 state, on;
		__u8 of_stack; /* in a row: it sums the waits of one stack, for the flame graph */
		__u8 has_clock : 1; /* of a restarted call: its first argument is no pointer */
		__u8 joins : 1;	    /* in a row: see waker_ends */
		__u8 has_lock : 1, has_file : 1; /* in a row: whose id its detail is */
		__u8 is_handed_over : 1; /* in a row: nobody had the lock, as its next owner woke */
		__u8 is_uncounted : 1;	 /* in a row: parts of waits, which count in other rows */
		__u32 which;
	};
};

/* It is compared and hashed as words. */
struct wait_reason {
	union doing doing;
	__u64 detail; /* an id: of the cgroup that throttled it, a stack, a lock or an open file */
	struct party by, holder;
};

static inline __u64 later(__u64 a, __u64 b)
{
	return a > b ? a : b;
}

static inline __u64 earlier(__u64 a, __u64 b)
{
	return a < b ? a : b;
}
