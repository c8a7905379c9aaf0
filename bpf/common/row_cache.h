/*
 * The quick part of the task table. A look-up in the kernel's hash was most of what a context
 * switch paid for us, so each tid also has one cache slot in an array, which the first task to come
 * keeps for the rest of the bank. Only those that find their cache slot taken have their rows in
 * the hash.
 */
#pragma once

#define TID_BITS 22 /* the kernel's PID_MAX_LIMIT */

/* Its task was short-lived. Were it freed, a task in the hash could get a second row there. */
#define CACHE_SLOT_VACATED (1ULL << TID_BITS)

struct cache_slot {
	__u64 tag; /* 0 while it is free */
	__u64 start_ns;
	__u64 row[]; /* a task_row */
};

/* One word, so that it can be claimed at once. It has the whole tid, which is never 0. */
static inline __u64 cache_slot_tag(const struct task_key *key)
{
	return key->start_ns << TID_BITS | key->kernel_tid;
}

static inline struct task_key cache_slot_key(const struct cache_slot *cache_slot)
{
	return (struct task_key){ cache_slot->start_ns, cache_slot->tag % (1ULL << TID_BITS) };
}
