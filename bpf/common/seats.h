/*
 * The quick part of the task table. A look-up in the kernel's hash was most of what a context
 * switch paid for us, so each tid also has one seat in an array, which the first task to come keeps
 * for the rest of the bank. Only those that find their seat taken have their rows in the hash.
 */
#pragma once

#define TID_BITS 22 /* the kernel's PID_MAX_LIMIT */

/* Its task was folded. Were it freed, a task in the hash could get a second row there. */
#define SEAT_VACATED (1ULL << TID_BITS)

struct seat {
	__u64 tag; /* 0 while it is free */
	__u64 start_ns;
	__u64 row[]; /* a task_row */
};

/* One word, so that it can be claimed at once. It has the whole tid, which is never 0. */
static inline __u64 seat_tag(const struct task_key *key)
{
	return key->start_ns << TID_BITS | key->kernel_tid;
}

static inline struct task_key seat_key(const struct seat *seat)
{
	return (struct task_key){ seat->start_ns, seat->tag % (1ULL << TID_BITS) };
}
