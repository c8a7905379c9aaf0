/* A whole recording at a glance: its load over time, and where something happened. */
#pragma once

#include "model/frame.h"

/* What happened, as bits. Where there is room for one mark only, the highest has it. */
enum { SPOT_SWITCH = 1, SPOT_DROP = 2, SPOT_TRIGGER = 4 };

/* Some frames that follow each other. Frames are counted from 0. */
struct spot {
	double load; /* the CPUs in use in the busiest of them; NaN if none was sampled */
	uint64_t peak_frame;
	unsigned marks;
	uint64_t marked_frame; /* the first that has the highest mark */
};

#define NO_SPOT ((struct spot){ .load = NAN })

struct timeline {
	LIST(struct spot) spots; /* of equal length, but for the last */
	uint64_t stride, frames; /* of one spot, and of all */
	double known;		 /* the share of the recording that they cover */
};

double frame_load(const struct frame *frame);
void spot_add(struct spot *sum, const struct spot *later);
/* All the spots that reach into that part, which goes from 0 to 1. False if it is not known yet. */
bool timeline_part(const struct timeline *timeline, double from, double to, struct spot *sum);
double timeline_top(const struct timeline *timeline); /* the highest load, or NaN */
/* The busiest frame of the first peak that has that frame at or after `from`; else UNKNOWN. */
uint64_t timeline_next_peak(const struct timeline *timeline, uint64_t from);
