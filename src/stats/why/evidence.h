/* The frames that a diagnosis rests on, summed, with what a sum forgets. */
#pragma once

#include "model/filter.h"
#include "model/sum.h"
#include "stats/why/grounds.h"

#define WINDOW_SECONDS 10 /* that the findings on the screen are of */
#define CLIMBS_KEPT 8

/* A process as it last climbed, as a sum has only its latest row and the memory that it still has.
 */
struct kept_climb {
	struct grower grower; /* without its history */
	bool is_over;
	struct hot_spot spot; /* once it is over, and only in an evidence */
};

/* Instruments come and go, so each has its own time: the seconds of the frames that had it. */
struct coverage {
	double waits, disks, network, memory;
	/* The seconds that tasks waited for a CPU, and the same by the CPUs that were idle then. */
	double delay, delay_by_idle;
	/* A sum has only the latest verdicts. */
	double disagreed;
	struct cpu disagreeing; /* the worst of the last frame that had one, without its `why` */
	char why[SENTENCE_SIZE];
	struct kept_climb climbs[CLIMBS_KEPT]; /* the largest */
};

/* Zeroed, it is empty. */
struct evidence {
	struct frame_sum sum;
	struct coverage coverage;
	struct arena spots[CLIMBS_KEPT]; /* for the texts of each kept climb */
};

/* The CPUs that were idle while tasks waited for one, or else on average. */
double coverage_idle_cpus(const struct coverage *coverage, const struct frame *frame);
void coverage_add(struct coverage *coverage, const struct frame *frame);
const struct kept_climb *coverage_climb_of(const struct coverage *coverage, int pid); /* or NULL */
/* When tasks must be forgotten, those that pass `filter`, which may be NULL, go last. */
void evidence_add(struct evidence *evidence, const struct frame *frame,
		  const struct task_filter *filter);
/* It is good until the evidence changes. */
struct frame evidence_frame(const struct evidence *evidence, struct arena *arena);
void evidence_clear(struct evidence *evidence);
