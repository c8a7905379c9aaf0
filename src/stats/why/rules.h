/* The rules of a diagnosis, a function for each kind of finding. docs/method.md states them. */
#pragma once

#include "stats/why/grounds.h"
#include "stats/why/query.h"

#define FINDINGS_OF_A_KIND 4

typedef void why_rule(const struct query *query, finding_list *findings);

why_rule find_cpu, find_contention, find_quota, find_forks;		/* cpu_rules.c */
why_rule find_deadlock, find_locks, find_hung, find_waker, find_server; /* wait_rules.c */
why_rule find_disk, find_network;					/* resource_rules.c */
why_rule find_growth, find_kills, find_reclaim;				/* memory_rules.c */
why_rule find_interrupts, find_steal, find_drops, find_disagreement;	/* machine_rules.c */

/* Whether that wait for a disk is for want of memory, so that the disk is not to blame. */
bool wait_is_thrashing(const struct query *query, const struct wait *wait);
/* A process that grows, but not yet for long enough to be a finding; or NO_PARTY. */
struct finding_party undecided_grower(const struct query *query);

/* With a holder to blame, a wait for a lock of the kernel is told as any other lock's. */
static inline bool wait_cannot_be_broken(const struct wait *wait)
{
	return wait->state == STATE_BLOCKED && wait->kind != BLOCK_SLEEP &&
	       (!wait->lock.kind || (wait->lock.kind == LOCK_KERNEL && !wait->lock.has_holder));
}

/* A long wait for a disk was a slow disk if it has ended, and is a hang until then. */
static inline bool wait_hangs(const struct wait *wait)
{
	bool is_for_disk = wait->kind == BLOCK_DISK || wait->disk;

	return wait->max_ns >= HANG_SECONDS * UINT64_C(1000000000) && wait_cannot_be_broken(wait) &&
	       (wait->ongoing || !is_for_disk);
}

static inline bool wait_is_for_disk(const struct wait *wait)
{
	return (wait->kind == BLOCK_DISK || (wait->kind == BLOCK_UNINTERRUPTIBLE && wait->disk)) &&
	       !wait->lock.kind && !wait_hangs(wait);
}

/* A futex is its process's own, and any other lock is the same for all. */
static inline bool lock_is_private(const struct wait_lock *lock)
{
	return lock->kind == LOCK_FUTEX || lock->kind == LOCK_GIL;
}

static inline double wait_seconds(const struct wait *wait)
{
	return (double)wait->ns / 1e9;
}

/* Adds it, with a copy of its grounds. */
static inline void finding_add(const struct query *query, finding_list *findings,
			       struct finding finding, struct grounds grounds)
{
	finding.severity = SEVERITY_NOTICE;
	finding.evidence = arena_copy(query->arena, &grounds, sizeof(grounds));
	if (grounds.spot.function)
		finding.culprit.function = grounds.spot.function;
	*list_add(query->arena, findings) = finding;
}
