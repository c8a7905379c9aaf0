/* What stalls.bpf.c shares with the collector, beyond shared.h. */
#pragma once

#include "bpf/common/cache.h"
#include "bpf/common/owner.h"
#include "bpf/common/paths.h"

#define STALL_SETS 128 /* of each bank */
#define KILLS_KEPT 256

/* These follow the model's; collect/memory/stalls.c asserts it. */
enum {
	STALLED_RECLAIM,
	STALLED_CGROUP_RECLAIM,
	STALLED_COMPACTION,
	STALLED_SWAP_IN,
	STALLED_FAULT,
	STALLED_KINDS
};

/* A thread, by its address. */
struct stalling_thread {
	struct cache_head head;
	__u64 fault_ns;	  /* when its last fault began, and later by what other stalls have taken */
	__u64 reclaim_ns; /* when that or its compaction began, or 0 */
	__u64 last_reclaim; /* 1 more than its kind, or 0 */
};

struct stall_row {
	struct owner owner;
	__u64 count[STALLED_KINDS], ns[STALLED_KINDS];
	__u64 cgroup; /* the slot plus 1 of the name of the one whose limit it has met, or 0 */
};

#define CGROUP_NAME_SETS 8 /* of each bank */

struct kill {
	struct owner victim, by;
	__u64 time_ns; /* 0 until it is whole */
	__u64 rss_pages;
	__u64 last_reclaim; /* of the task that ran out */
	struct path_names cgroup;
};
