/*
 * The four witnesses of a CPU's time, side by side: the samples, the tick, /proc/stat and the
 * scheduler. Each is kept with the time for which it was there, so that any CPUs and frames add up.
 */
#pragma once

#include "model/frame.h"

/* What each witness said of a CPU, for the same frames. */
struct witnesses {
	struct average sampled;
	struct counts tick;
	struct proc_stat proc_stat;
	double seconds;
	double tick_seconds;			/* in which the tick was watched and meant to run */
	double busy_seconds, scheduled_seconds; /* the scheduler's run time, and out of how long */
	uint64_t missed, throttled;
};

void witnesses_add(struct witnesses *witnesses, const struct cpu *cpu, double seconds);
void witnesses_merge(struct witnesses *sum, const struct witnesses *part);
/* The tick's shares of wall time, as an idle CPU takes no ticks. */
struct shares witnesses_tick(const struct witnesses *witnesses, int tick_hz, double *margin);
