/* One CPU's or one task's figures, summed over frames. */
#pragma once

#include "model/frame.h"

/* Shares averaged over time. Errors of different frames add in squares, so the margin narrows. */
struct average {
	double seconds, variance;
	struct shares sum; /* percent times seconds */
};

void average_add(struct average *average, const struct shares *pct, double margin, double seconds);
void average_merge(struct average *sum, const struct average *part);
struct shares average_shares(const struct average *average);
double average_margin(const struct average *average);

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
