/* Memory's section of a frame: who grows, who is held up for want of it, and who is killed. */
#pragma once

#include "model/resources/process.h"

#define GROWERS_MAX 128 /* rows of one frame */
#define STALLS_MAX 1024
#define KILLS_MAX 256
#define RSS_POINTS 32

/* How a process's resident memory has gone. */
enum { TREND_FLAT, TREND_CLIMBS, TREND_SAWTOOTH, TREND_GREW, TREND_SHRANK, TRENDS };
/* What a task is held up by. The first is for the machine's shortage, and the second a cgroup's. */
enum {
	STALL_RECLAIM,
	STALL_CGROUP_RECLAIM,
	STALL_COMPACTION,
	STALL_SWAP_IN,
	STALL_FAULT,
	STALL_KINDS
};
enum { LIMIT_MACHINE, LIMIT_CGROUP, LIMITS };

extern const char *const trend_names[], *const stall_names[], *const limit_names[];

struct grower {
	struct process process;
	uint64_t rss_bytes;
	int64_t growth_bytes; /* within the frame */

	/* These are of the last `seconds`, which reach back beyond the frame. */
	int trend;
	double seconds;
	int64_t change_bytes;
	count_list history; /* resident bytes at even steps, the oldest first */
};

/* Each is counted as it ends. A fault's time is without the reclaim and compaction within it. */
struct memory_stall {
	struct process process;
	const char *cgroup; /* whose limit it has met, in the hierarchy that has the controller */
	uint64_t count[STALL_KINDS], ns[STALL_KINDS];
};

struct oom_kill {
	struct process process, by; /* the second has asked for the memory that was not there */
	int64_t at_ns;
	uint64_t rss_bytes; /* or UNKNOWN */
	int limit;	    /* or NONE */
	const char *cgroup;
};

struct memory_use {
	bool known;
	LIST(struct grower) growers;
	/* These and the kills are unknown if the kernel lacks the hooks. */
	LIST(struct memory_stall) stalls;
	uint64_t stalls_rest_ns;
	LIST(struct oom_kill) kills; /* the latest last */
	uint64_t kills_rest;
	uint64_t refault_bytes;	 /* of files, read again after reclaim; or UNKNOWN */
	uint64_t untimed_faults; /* the machine's major ones, while Why had their hook off */
};

uint64_t stall_total_ns(const struct memory_stall *stall);
int stall_main_kind(const struct memory_stall *stall);

/* Major faults alone are a cold start, and no shortage. */
static inline bool stall_has_reclaimed(const struct memory_stall *stall)
{
	return stall_total_ns(stall) > stall->ns[STALL_FAULT];
}

struct frame_sum;

void memory_use_count_stall(struct frame_sum *sum, const struct memory_stall *stall);
/* Cuts each list to its limit. It returns whether it has had to, and then a sum must be rebuilt. */
bool memory_use_fit(struct memory_use *use);
/* With what matters most first. */
struct memory_use memory_use_copy(const struct memory_use *use, struct arena *arena);
