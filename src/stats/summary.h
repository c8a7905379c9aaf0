/* Adds up a COMMAND and its descendants, and holds them against getrusage. */
#pragma once

#include <sys/resource.h>

#include "feed/message.h"
#include "model/span_totals.h"

struct command_totals {
	struct summary sums; /* with squared margins */
	struct span_totals spans;
	struct arena arena; /* of the lists in `sums` */
	bool unsampled;	    /* it ran where nothing was sampled */
	int tick_hz;
	struct message *worst; /* the latest frame that found fault with one of its CPUs */
	const struct cpu *worst_cpu;
};

void summary_add(struct command_totals *totals, struct message *frame);
void summary_free(struct command_totals *totals);
/* `summary` points into `totals` and `arena`. */
void summary_finish(struct command_totals *totals, const struct rusage *usage,
		    struct summary *summary, struct arena *arena);
