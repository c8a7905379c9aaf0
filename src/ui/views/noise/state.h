/* What the keys and the drawing of the Noise view share. */
#pragma once

#include "model/sum.h"
#include "report/noise.h"
#include "ui/widgets/noise_map.h"
#include "ui/widgets/ranked.h"

/* What has the keys, below the CPUs. */
enum { PANE_CAUSES, PANE_HISTOGRAM, PANE_WORST, PANE_VICTIMS, PANE_COUNT };

struct noise_state {
	struct subject subject;
	char comm[COMM_SIZE]; /* of a subject that is a task */
	struct frame_sum
		totals; /* of the noise alone; the worst disturbances always come from here */
	int pane;
	struct scroll scrolls[PANE_COUNT], cpus;
	struct noise_map map; /* in place of the table of CPUs, if it has cells */
	int pointed_cpu;      /* by a click */
	struct thread victim; /* of the selected disturbance or victim, as it was last drawn */
};
