/* Turns readings of other programs' rising counters into the ring rows of frames. */
#pragma once

#include "model/frame.h"

/* Any may be UNKNOWN. */
struct ring_counters {
	uint64_t produced, delivered, dropped, overwritten, bytes;
};

/* One part of a ring: a CPU's buffer, or one perf event on one CPU. */
struct ring_reading {
	int kind, pid;
	const char *id, *name, *comm, *mode;
	bool reader_stopped;

	uint64_t part; /* tells it from the ring's other parts */
	int cpu;
	const char *event;   /* NULL where the ring has no events to tell apart */
	uint64_t size, used; /* bytes; 0 for a buffer that another part has spoken for */
	struct ring_counters counters;
	uint64_t hits; /* of the event, whether or not they were recorded */
};

struct ring_tracker *tracker_new(void);
void tracker_free(struct ring_tracker *tracker);
void tracker_note(struct ring_tracker *tracker, const struct ring_reading *reading);
/* Ends a scan. A ring of which it had no reading has ended. */
void tracker_settle(struct ring_tracker *tracker, uint64_t now);
/* Adds a row for each ring, with what has happened since the last frame. */
void tracker_report(struct ring_tracker *tracker, struct frame *frame, struct arena *arena);
/* What would help a ring that is losing events; NULL for one that is not. */
const char *ring_advice(const struct ring *ring, bool reader_stopped, struct arena *arena);
