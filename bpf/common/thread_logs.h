/*
 * What has held up a thread within its open calls. A span's entry claims the log, the hooks of the
 * waits write it, and the span's exit reads it. It is given back when the thread sleeps outside any
 * call. What interrupts the thread is in its CPU's struct running_call until it leaves that CPU.
 *
 * No row has time from both before and after the start of a call. So the rows that begin after a
 * call has begun are that call's, however calls nest.
 */
#pragma once

#include "bpf/common/wait_reasons.h"

#define LOG_SETS(cpus) (64 + 2 * (cpus)) /* of slots.h */
#define LOG_ROWS 32
#define LOG_ROW_WAYS 4
#define LOG_STRETCHES 64

/* The time in which a thread does not run. */
enum { SPENT_RUNNABLE, SPENT_THROTTLED, SPENT_BLOCKED, SPENT_INTERRUPTED, SPENT_KINDS };

/* One that is of interrupts has the state DOING_RUNNING. */
struct log_row {
	__u64 first_ns;
	__u64 key; /* of its reason, and of the call that had last begun */
	struct wait_reason reason;
	__u64 count, ns, max_ns;
	__u64 stack; /* of the longest */
};

/* One unbroken time off the CPU. */
struct log_stretch {
	__u64 from_ns;
	__u64 ns : 62, kind : 2;
};

struct thread_log {
	__u64 task;
	__u64 open; /* calls; too many if an exception has left one */
	__u64 claimed_ns;
	__u64 first_began_ns, last_began_ns; /* of the calls since none was open */
	__u64 changed_ns, last_sample_ns;
	__u64 spent_ns[SPENT_KINDS];
	__u64 stretch_count; /* ever; they are a ring */
	struct log_stretch stretches[LOG_STRETCHES];
	struct log_row rows[LOG_ROWS];
};
