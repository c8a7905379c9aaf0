/*
 * One interval as plain data: no descriptors, and no addresses left to resolve. It is made of a
 * section for each instrument. docs/json.md describes each field.
 */
#pragma once

#include "model/events.h"
#include "model/header.h"
#include "model/ipis.h"
#include "model/command/lifetimes.h"
#include "model/losses.h"
#include "model/noise.h"
#include "model/resources/disks.h"
#include "model/resources/memory_use.h"
#include "model/resources/network.h"
#include "model/resources/pressure.h"
#include "model/rings.h"
#include "model/samples.h"
#include "model/spans/spans.h"
#include "model/stacks/stacks.h"
#include "model/tasks.h"
#include "model/waits.h"

#define GLIMPSE_SECONDS 0.09 /* a shorter frame counts in the totals, but is no picture */
/* Five frames of a second are 5 s, although they end a little early or late. */
#define SLACK_SECONDS 0.02

/*
 * What is being measured. Each member has a row in feed/settings.c. A list of CPUs is NULL where
 * there is no restriction.
 */
struct settings {
	double delay;
	int hz;	       /* as last asked for; the tick has its own */
	double budget; /* the percent of each CPU that sampling may take; 0 for no such limit */
	const char *cpus, *from, *to;
	unsigned reasons, kinds; /* bit masks */
	bool stream;
	bool audit;    /* IPI entries are checked against /proc/interrupts */
	bool cmdlines; /* task rows have command lines */
	int sleepers;
	bool stacks;
	unsigned stack_kinds; /* a bit for each set */
	int stacks_of;	      /* the first of them */
	bool waits, noise, io, memory;
	bool explain; /* the spans' calls */
	bool why;
	unsigned for_why; /* a bit for each aid that is on only because of that: see feed/aids.h */
	uint64_t ring_size;
};

struct frame {
	uint64_t seq;
	int64_t time; /* its end, in nanoseconds since 1970 */
	int64_t start_ns, end_ns;
	double seconds;
	bool partial;	    /* ended before a whole delay had passed */
	bool late;	    /* ended well after it was due, as we were kept from running */
	const char *notice; /* what went wrong in it, or was changed without being asked for */
	struct settings settings;

	/* The samples' section. */
	struct source source;
	struct cost cost;
	struct system system;
	cpu_list cpus;	 /* in rising order */
	cpu_list recent; /* the end of a long frame, for the judge alone */
	double recent_seconds;

	/* The tasks' section. The rows' samples and the next two add up to those of the CPUs. */
	task_list tasks;
	struct counts filtered;	    /* of rows that a filter or a cap hides */
	struct counts unattributed; /* of the idle task, and of tasks that found no row */
	uint64_t exits;
	uint64_t sleepers_rest; /* that were to be listed, and found no room */
	int_list children_of;	/* the pids whose descendants are marked */
	bool children_guessed;	/* in a replay, from the parents of a frame that lacks the sleepers
				 */
	struct memory memory;
	struct ended_processes ended; /* a COMMAND's, for its summary alone */

	/* The other sections are one member each. */
	struct ipi ipi;
	ring_list rings;
	struct loss loss;
	span_list spans;
	struct stack_sets stacks;
	struct waits waits;
	struct noise noise;
	struct disk_io disk_io;
	struct network network;
	struct memory_use memory_use;
	struct pressure pressure;
	struct lifetimes lifetimes;
	hot_list functions; /* a COMMAND's, for its summary alone */
};

/* A count of this frame as so many a second. */
static inline double frame_rate(const struct frame *frame, uint64_t count)
{
	return real(count) / frame->seconds;
}

static inline bool settings_gather_stacks(const struct settings *settings, int of)
{
	return settings->stacks && settings->stack_kinds & 1U << of;
}

/* A slow call or a lock's holder is told by what threads did, and where. */
static inline bool settings_follow_threads(const struct settings *settings)
{
	return settings->explain || settings_gather_stacks(settings, STACKS_OF_HOLDER);
}

static inline bool settings_take_wait_stacks(const struct settings *settings)
{
	return settings_follow_threads(settings) ||
	       settings_gather_stacks(settings, STACKS_OF_WAIT);
}

struct settings settings_copy(struct arena *arena, const struct settings *settings);
/* A copy with shares and margins as JSON holds them, so that a replay prints the same figures. */
struct frame frame_rounded(const struct frame *frame, struct arena *arena);
