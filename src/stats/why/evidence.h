/* The frames that a diagnosis rests on, summed, with what a sum forgets. */
#pragma once

#include "model/filter.h"
#include "model/sum.h"

/* Instruments come and go, so each has its own time: the seconds of the frames that had it. */
struct coverage {
	double waits, disks, network, memory;
	/* A sum has only the latest verdicts. */
	double disagreed;
	struct cpu disagreeing; /* the worst of the last frame that had one, without its `why` */
	char why[SENTENCE_SIZE];
};

/* Zeroed, it is empty. */
struct evidence {
	struct frame_sum sum;
	struct coverage coverage;
};

void coverage_add(struct coverage *coverage, const struct frame *frame);
/* When tasks must be forgotten, those that pass `filter`, which may be NULL, go last. */
void evidence_add(struct evidence *evidence, const struct frame *frame,
		  const struct task_filter *filter);
/* It is good until the evidence changes. */
struct frame evidence_frame(const struct evidence *evidence, struct arena *arena);
void evidence_clear(struct evidence *evidence);
