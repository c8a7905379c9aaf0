/* What spans.bpf.c shares with the collector. Each span has its own copy of the object. */
#pragma once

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
	__u32 shares_exit; /* which also comes for what has had no entry */
	__s64 syscall;	   /* -1 for none */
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
	__u32 wanted;	     /* it passed the filters */
	__u32 counters_read; /* a bit for each */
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

struct span_bank {
	__u64 errors, unmatched_entry, unmatched_exit, table_full, callers_rest, cut_short;
	__u64 unmeasured[SPAN_COUNTERS], scaled[SPAN_COUNTERS];
	struct slowest_calls slowest;
	struct raw_hist ns; /* for a plain count: the silences between hits */
	struct raw_hist counters[SPAN_COUNTERS];
};
