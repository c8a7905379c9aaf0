/*
 * What threads did and when, for the collector to join by time: which samples fell in a slow call,
 * and what a lock's holder did while others waited. All CPUs write one ring, with no lock, and the
 * oldest are written over.
 */
#pragma once

#define THREAD_EVENTS 32768

enum {
	THREAD_SAMPLED, /* at from_ns, for the time up to until_ns; `id` is its stack */
	THREAD_WAITED,	/* off its CPU; likewise */
	THREAD_HELD,	/* the lock `id`, while `waiter` waited for it */
	THREAD_CALLED,	/* the span `id`, and a sample fell in the call */
};

/* Ids of threads are the viewer's. */
struct thread_event {
	__u64 number; /* 1 more than the count of those before it; 0 while it is being written */
	__u64 from_ns, until_ns, id;
	__s32 tid, waiter;
	__u16 kind, bank;
	__u32 is_late; /* of a hold: the frames before this one did not know the holder */
};
