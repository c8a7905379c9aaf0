/* The spans' section of a frame: a row for each thing whose calls are timed or counted. */
#pragma once

#include "base/hist.h"
#include "model/spans/calls.h"

#define COUNTERS_MAX 4 /* of one span */

/* SPAN_COUNT is a kind too: one tracepoint, whose hits are only counted. */
enum {
	SPAN_TRACEPOINTS,
	SPAN_SYSCALL,
	SPAN_FUNCTION,
	SPAN_COUNT,
	SPAN_USER,
	SPAN_USDT,
	SPAN_KINDS
};

/* Such a span has its probes in a program or a library. */
static inline bool span_is_in_file(int kind)
{
	return kind == SPAN_USER || kind == SPAN_USDT;
}

/* How an exit finds its entry. */
enum { PAIRED_BY_THREAD, PAIRED_BY_CPU, PAIRED_BY_FIELD, PAIRINGS };

extern const char *const pairing_names[], *const span_kind_names[];

/* One task's calls; or one call, which began at start_ns and took, or has so far taken, max_ns. */
struct span_task {
	int pid, tid;
	char comm[COMM_SIZE];
	uint64_t count, sum_ns, max_ns;
	int64_t start_ns;
};

/* How far a perf counter moved during each call. */
struct span_counter {
	const char *name;
	struct hist hist;
	uint64_t unmeasured, scaled;
};

struct span {
	const char *name, *module;
	const char *keys;    /* the fields by which its tracepoints could be paired, or NULL */
	const char *note;    /* what its probes cover, in sentences; or NULL */
	const char *dropped; /* why they have been taken out; NULL while they are there */
	int kind, paired_by;
	double seconds;
	uint64_t count, errors, unmatched_entry, unmatched_exit, table_full, in_flight;
	uint64_t tasks_rest, longest_silence_ns;
	uint64_t cut_short; /* of `count`: calls whose time ends at a tail call */
	uint64_t probe_ns;  /* that its probes add to a call, if that has been measured; else 0 */
	struct hist ns;
	struct span_task oldest;
	LIST(struct span_task) tasks, slowest;
	LIST(struct span_counter) counters;
	struct call_accounts accounts;
};

typedef LIST(struct span) span_list;

/* Orders the tasks and the slowest calls, and cuts them to their limits. */
void span_trim(struct span *span);
const struct span *span_find(const span_list *spans, const char *name); /* or NULL */
