/* The stream's single events. They travel beside the frames, and are no part of one. */
#pragma once

#include "model/values.h"

enum { EVENT_SAMPLE, EVENT_RAISE, EVENT_ENTRY, EVENT_EXIT, EVENT_KINDS };

#define EVENT_GAP EVENT_KINDS /* no kind that can be asked for */

#define ALL_KINDS ((1U << EVENT_KINDS) - 1)
#define IPI_KINDS (ALL_KINDS & ~(1U << EVENT_SAMPLE))

/* A streamed event, or with kind EVENT_GAP a run of `lost` events from `ns` to `until_ns`. */
struct event {
	int64_t ns, until_ns;
	uint64_t seq, lost;
	uint64_t since_raise_ns;
	int kind, cpu, pid, tid;
	int reason, class, context;
	char comm[COMM_SIZE];
	int_list to;
};

typedef LIST(struct event) event_list;
