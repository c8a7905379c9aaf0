/* The perf counters whose change over a span is measured: one event on each CPU for each. */
#pragma once

#include "collect/machine.h"
#include "feed/span_spec.h"

struct counters {
	size_t count;
	bool pinned; /* so never multiplexed, as BPF cannot read their times on this kernel */
	const char *names[COUNTERS_MAX]; /* as they were asked for, so those must last */
	int_list fds;			 /* COUNTERS_MAX for each CPU; -1 where there is none */
};

bool counters_open(struct counters *counters, const name_list *names, const struct machine *machine,
		   struct error *error);
void counters_close(struct counters *counters);
/* The usual name of a hardware or software event; NULL for any other. */
const char *counters_name(uint32_t type, uint64_t config);
