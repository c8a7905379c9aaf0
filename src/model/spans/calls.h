/* The accounts of a span's calls: where their time went, for the slowest and summed for all. */
#pragma once

#include "model/waits.h"

#define SLOW_CALLS_MAX 20
#define CALL_BANDS_MAX 65

/* A call's time has the terms of the wall time, but that interrupts are taken out of running. */
enum { CALL_INTERRUPTED = STATE_COUNT, CALL_TERMS };

/* Samples that fell in one function. */
struct sampled_function {
	const char *name;
	uint64_t samples, ns;
};

/* Of one call or many. The rows of a term add up to no more than the term. */
struct call_time {
	uint64_t ns[CALL_TERMS];
	wait_list waits;      /* the longest first, as are the next two */
	wait_list interrupts; /* of which only `by`, `count` and `ns` say anything */
	LIST(struct sampled_function) functions;
};

/* One unbroken time off the CPU. */
struct call_stretch {
	uint64_t at_ns, ns; /* the first from the call's start */
	int state;
};

struct slow_call {
	struct thread thread;
	int64_t start_ns;
	uint64_t duration_ns;
	struct call_time time;
	name_list stack;		     /* the outermost function first */
	const char *file;		     /* or socket, of a system call that has one */
	LIST(struct call_stretch) stretches; /* in order; the last of them, if there were many */
};

/* All calls that took from a power of two up to the next. */
struct call_band {
	uint64_t from_ns, count;
	struct call_time time;
	bool has_example;
	struct slow_call example; /* left out if one of the slowest is in this band */
};

typedef LIST(struct slow_call) slow_call_list;

/* Zeroed, the calls were not explained. */
struct call_accounts {
	bool known;
	slow_call_list slowest;
	LIST(struct call_band) bands; /* the quickest first */
	uint64_t unexplained;	      /* calls that are in no band */
};

static inline uint64_t call_band_start(uint64_t ns)
{
	return ns ? UINT64_C(1) << (63 - __builtin_clzll(ns)) : 0;
}

uint64_t call_time_total(const struct call_time *time);
/* These three copy what they keep. Rows that differ only in their ids become one, which has none.
 */
void call_time_add_wait(struct call_time *time, const struct wait *wait, struct arena *arena);
void call_time_add_function(struct call_time *time, struct sampled_function function,
			    struct arena *arena);
void call_time_add(struct call_time *sum, const struct call_time *part, struct arena *arena);
void call_time_trim(struct call_time *time); /* orders its lists, and cuts them to their limits */

struct slow_call slow_call_copy(const struct slow_call *call, struct arena *arena);
struct call_band *call_accounts_band(struct call_accounts *accounts, uint64_t from_ns,
				     struct arena *arena); /* which it adds if need be */
void call_accounts_trim(struct call_accounts *accounts);
void call_accounts_merge(struct call_accounts *sum, const struct call_accounts *part,
			 struct arena *arena);
