/*
 * What all instruments of the live feed share: the kernel, the plan in force, and the frame's
 * times.
 */
#pragma once

#include "collect/bpf/banks.h"
#include "collect/plan.h"
#include "feed/feed.h"
#include "feed/setup.h"
#include "model/groups.h"
#include "stats/shares.h"

struct collection {
	struct setup setup; /* as it was at the start */
	struct sink *sink;
	struct kernel kernel;
	struct sentence notice; /* for the header: a default that could not be had */
	struct profiler
		*profiler; /* the stacks instrument's, which names functions for others too */

	struct account
		*waits; /* the waits instrument's, while that is on; it names a call's waits too */

	const struct sockets
		*sockets; /* the network instrument's, likewise; it knows their peers */

	/* The tasks that the user has asked about, as the tasks instrument was last told. */
	struct subject watched;
	struct members
		members; /* of `watched`, if that is a group, as of the frame that is being read */
	struct preference preference;

	unsigned aids; /* that --why has last chosen; 0 before it has */

	struct plan plan;
	struct plan next; /* only while `switching` */
	bool switching;	  /* the running frame is to end now, and the next is to go by `next` */
	bool ending;	  /* there is to be no next frame */

	/* On CLOCK_MONOTONIC, and 0 until the first frame has begun. */
	uint64_t origin; /* the header's start */
	uint64_t frame_start, frame_end;
};

/* A bank that has gone quiet, on its way into a frame. */
struct reading {
	struct kernel *kernel;
	struct sink *sink; /* for messages that must come before the frame */
	unsigned bank;
	uint64_t origin, start, end;
	const struct plan *next; /* what the frame that has now begun goes by */
	bool discarded;		 /* it is what was counted during the start, and is not sent */
	bool last;		 /* no frame follows */
	struct frame *frame;
	struct arena *arena;  /* the frame's */
	struct scale *scales; /* by CPU, once the samples are read */
};

/* The change in a count that only grows. `mark` is how it stood the last time, and is moved on. */
static inline uint64_t since_last(uint64_t *mark, uint64_t now)
{
	uint64_t change = now - *mark;

	*mark = now;
	return change;
}

/*
 * No frame mixes two settings. So a request or a step that changes what is counted calls one of
 * these, and when it has returned, the frame ends. The next one goes by a new plan, whose arena is
 * taken over; by new settings; or by the same plan as before.
 */
void collection_switch_to(struct collection *collection, const struct plan *plan);
bool collection_switch(struct collection *collection, const struct settings *settings,
		       struct error *error);
void collection_end_frame(struct collection *collection);
