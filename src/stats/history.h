/* What earlier frames add up to: totals for each source and rate, and a strip of recent shares. */
#pragma once

#include "base/map.h"
#include "model/filter.h"
#include "model/ipi_totals.h"
#include "model/ring_totals.h"
#include "stats/witnesses.h"

#define HISTORY_POINTS 512
#define GLIMPSE_SECONDS 0.09 /* a shorter frame counts in the totals, but is no picture */

struct run {
	struct source source;
	double seconds, samples_per_cpu;
	LIST(struct cpu_total) cpus; /* by place in the frame */
	struct map tasks;
	uint64_t ipi_filter; /* a hash of it */
	struct ipi_totals *ipis;
	struct ring_totals rings;
	struct loss loss;
	uint64_t switches, forks;
};

struct cpu_total {
	struct witnesses witnesses;
	struct counts samples;
	struct cpu_ipi ipi;
};

struct level {
	float user, kernel; /* percent; NaN for unknown */
};

struct point {
	struct source source;
	struct level all;
	struct point_part *parts; /* each CPU, and the busiest tasks */
	size_t part_count;
};

struct history {
	LIST(struct run) runs; /* the one last used at the end */
	struct point points[HISTORY_POINTS];
	size_t point_count; /* ever added */
};

/* When tasks must be forgotten, those that pass `filter`, which may be NULL, go last. */
void history_add(struct history *history, const struct frame *frame,
		 const struct task_filter *filter);
void history_zero_totals(struct history *history);
void history_free(struct history *history);

/* `age` 0 is the latest. NULL beyond what is kept. */
const struct point *history_point(const struct history *history, size_t age);
struct level point_level(const struct point *point, struct subject subject);

/* The sampled CPUs of one run, together. */
struct witnesses run_witnesses(const struct run *run);
/*
 * `latest` with its figures, but for the spans', replaced by the totals for its source and rate.
 * It is good until the history changes.
 */
struct frame history_totals(const struct history *history, const struct frame *latest,
			    struct arena *arena);
