/* What spans.bpf.c shares with the collector. Each span has its own copy of the object. */
#pragma once

#include "bpf/common/thread_logs.h"

#define SPAN_COUNTERS 4
#define SPAN_DEPTH 32
/* Tables of slots.h, with twice the room that is promised, as sets do not fill evenly. */
#define CALL_SETS 2048
#define CALLER_SETS 256 /* in each bank */
#define SLOWEST_WAYS 32

enum { PAIR_BY_THREAD, PAIR_BY_CPU, PAIR_BY_FIELD };
enum { ERROR_NEVER, ERROR_IF_NEGATIVE, ERROR_IF_NONZERO };
/* What stands for the field where a raw tracepoint is paired by one. */
enum { RAW_KEY_NONE, RAW_KEY_ARGUMENT, RAW_KEY_ARGUMENT_AND_THREAD };
/* What an entry means while one with its key is still open. */
enum { REENTRY_NESTS, REENTRY_REPLACES, REENTRY_CONTINUES };

struct field {
	__u32 offset, size; /* a size of 0 for none */
};

struct span_constants {
	__u32 pairing, error_rule, counters, shards, pinned_counters;
	__u32 raw_key, reentry;
	__u32 shares_exit;	/* which also comes for what has had no entry */
	__u32 id;		/* in thread events; 0 for a span whose calls are no thread's own */
	__u32 takes_descriptor; /* as its system call's first argument */
	__s64 syscall;		/* -1 for none */
	struct field entry_key, exit_key, result;
};

struct caller {
	__u64 comm[2];
	__s32 pid, tid;
};

/* An entry that waits for its exit. The one at level 0 also says how many there are. */
struct call {
	__u64 start_ns, task, switches;
	struct caller caller;
	__u32 level, depth, cpu;
	__u32 wanted;		     /* it passed the filters */
	__u32 counters_read;	     /* a bit for each */
	__u32 log;		     /* its thread's slot plus 1, if it is to be explained */
	__u64 spent_ns[SPENT_KINDS]; /* the log's at its start; and once it has ended, its own */
	struct counter_reading counters[SPAN_COUNTERS];
};

struct caller_sums {
	struct caller caller;
	__u64 count, sum_ns, max_ns;
};

struct ended_call {
	struct caller caller;
	__u64 start_ns;
};

/* In place of a length, while the call is being put in. It has room for a way's number below it. */
#define SLOWEST_BUSY (~0ULL / 2 / SLOWEST_WAYS)

struct slowest_calls {
	__u64 floor_ns;		     /* a call that took no longer need not look */
	__u64 took_ns[SLOWEST_WAYS]; /* 0 for a free way */
	struct ended_call calls[SLOWEST_WAYS];
};

/* Calls are summed in bands: one for 0 ns, and one for each power of two. The last has the rest. */
#define BANDS 48
#define BAND_ROW_SETS 64 /* in each bank */

static inline __u64 band_of(__u64 ns)
{
	__u64 band = ns ? bucket_of(ns << 3) / 8 : 0;

	return band < BANDS ? band : BANDS - 1;
}

struct band_sums {
	__u64 count, ns, spent_ns[SPENT_KINDS];
};

/* What the calls of one band have waited for. Threads of one name share a row. */
struct band_row {
	struct wait_reason reason; /* of the first */
	__u64 band, count, ns, max_ns;
	__u32 several_wakers, several_holders;
};

#define ACCOUNT_ROWS (LOG_ROWS + 2 * INTERRUPTIONS)

/* A call, and its thread's log as it ended. Rows and stretches from before it are not its own. */
struct call_account {
	struct caller caller;
	__u64 start_ns, took_ns, spent_ns[SPENT_KINDS];
	__u64 file; /* the id of its system call's */
	struct log_stretch stretches[LOG_STRETCHES];
	struct log_row rows[ACCOUNT_ROWS];
};

/* A bank has an account for each of the slowest calls, and then for the first of each band. */
#define ACCOUNTS (SLOWEST_WAYS + BANDS)

struct account_bank {
	struct slowest_calls slowest;
	__u64 bands_shown; /* a bit for each */
};

struct span_bank {
	struct band_sums bands[BANDS];
	__u64 errors, unmatched_entry, unmatched_exit, table_full, callers_rest, cut_short;
	__u64 unmeasured[SPAN_COUNTERS], scaled[SPAN_COUNTERS];
	struct slowest_calls slowest;
	struct raw_hist ns; /* for a plain count: the silences between hits */
	struct raw_hist counters[SPAN_COUNTERS];
};
