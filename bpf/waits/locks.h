/* The locks that threads wait for, and who has held them: a table of slots.h, whose tags are ids.
 */
#pragma once

#include "bpf/common/wait_reasons.h"
#include "bpf/waits/futexes.h"

#define HOLDS 16

/* A time for which one thread had a lock, and the time before it in which nobody had. */
struct hold {
	struct party who;
	__u64 free_ns, from_ns, until_ns;
	__u64 was_owner; /* so the waits that went on meanwhile have named it already */
};

struct lock {
	__u64 id, address;
	__u64 file;	   /* the id of a file lock's */
	__u64 first_stack; /* of a waiter */
	__u64 used_ns;
	__u32 kind;	  /* a LOCK_IS_ value, which is written last */
	__u32 is_certain; /* else it may be some other futex, until a release shows it */
	__u32 is_mmap_lock;
	__u32 site; /* of a kernel lock's first waiter: its slot plus 1 */
	__s32 tid;  /* of its last waiter, in whose memory it is */
	__u32 waiters;

	/* The hold that is going on. With an empty name, only its release will tell the holder. */
	__u64 held_ns; /* since when; 0 from a release until somebody is seen to have it */
	struct party owner;
	__u32 is_inherited;  /* the owner is only known to have been woken for it */
	__u32 is_of_process; /* any thread of the owner's process may release it */

	__u64 released_ns, releaser; /* the second is a task's address */
	__u64 releases;
	struct hold holds[HOLDS];
};

/* The parts of one wait: first one for each hold, and then these. */
enum { SHARE_OF_OWNER = HOLDS, SHARE_HANDED_OVER, SHARE_UNKNOWN, SHARES };

struct lock_shares {
	__u64 ns[SHARES];
	__u64 from_ns, until_ns;
	__u64 left_ns, longest;
};

/* What a thread that has just blocked is found to wait for. */
struct lock_search {
	__u64 regs[35]; /* the start of its pt_regs */
	struct futex_wait futex;
	struct found_lock found;
	__u64 key;	   /* beside the address: what that is an address in */
	__u64 owner;	   /* its thread state's slot plus 1, or 0 */
	__u64 file;	   /* the address of a file lock's */
	__u64 first, last; /* of the bytes that a file lock is wanted for */
	__u64 is_of_process;
};

/* For a place past the holds, any of them. */
static inline const struct hold *hold_at(const struct lock *lock, __u64 place)
{
	__asm__(""
		: "+r"(place)); /* or the compiler would drop the remainder, which the verifier
				   needs */
	return &lock->holds[place % HOLDS];
}

static inline __u64 overlap_of(__u64 from, __u64 until, const struct lock_shares *shares)
{
	from = later(from, shares->from_ns);
	return later(earlier(until, shares->until_ns), from) - from;
}

/* Holds are written with no lock, so two may seem to overlap. The parts still add up to the wait.
 */
static inline void give_share(struct lock_shares *shares, __u64 place, __u64 ns)
{
	ns = earlier(ns, shares->left_ns);
	shares->left_ns -= ns;
	shares->ns[place] += ns;
}

/* With `is_released`, the last release has ended the wait, and its wake-up is part of that hold. */
static inline void share_with_hold(struct lock_shares *shares, const struct lock *lock, __u64 place,
				   int is_released)
{
	const struct hold *hold = hold_at(lock, place);
	__u64 until = is_released && hold->until_ns == lock->released_ns ? ~0ULL : hold->until_ns;

	give_share(shares, place, overlap_of(hold->from_ns, until, shares));
	give_share(shares, SHARE_HANDED_OVER, overlap_of(hold->free_ns, hold->from_ns, shares));
}

/* After all holds. */
static inline void share_the_rest(struct lock_shares *shares, const struct lock *lock)
{
	if (lock->held_ns && lock->owner.name[0])
		give_share(shares, SHARE_OF_OWNER, overlap_of(lock->held_ns, ~0ULL, shares));
	if (lock->released_ns)
		give_share(shares, SHARE_HANDED_OVER,
			   overlap_of(lock->released_ns, lock->held_ns ?: ~0ULL, shares));
	give_share(shares, SHARE_UNKNOWN, shares->left_ns);
}

/* When a share began. Those that are no holder's are taken to have begun with the wait. */
static inline __u64 start_of_share(const struct lock_shares *shares, const struct lock *lock,
				   __u64 place)
{
	return later(shares->from_ns, place < HOLDS		? hold_at(lock, place)->from_ns
				      : place == SHARE_OF_OWNER ? lock->held_ns
								: 0);
}
