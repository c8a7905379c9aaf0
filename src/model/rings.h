/* The rings' section of a frame: a row for each trace buffer on the machine, ours included. */
#pragma once

#include "model/values.h"

enum { RING_OWN, RING_PERF, RING_FTRACE, RING_BPF, RING_KINDS };

extern const char *const ring_kind_names[];

struct ring_cpu {
	int cpu; /* NONE for a buffer that follows a task */
	uint64_t produced, dropped, overwritten, dropped_total, overwritten_total;
	double fill_pct;
};

/* One of the perf events that write to a ring. */
struct ring_event {
	const char *name;
	uint64_t hits, dropped, dropped_total, longest_silence_ns;
};

/* Counts are of events in this frame, but those named total are since the ring was made. */
struct ring {
	const char *id, *name, *comm, *mode, *advice;
	int kind, pid;
	uint64_t size;
	bool ended;
	uint64_t produced, delivered, dropped, pending, overwritten, dropped_total;
	uint64_t overwritten_total, bytes;
	double fill_pct;
	LIST(struct ring_cpu) cpus;
	LIST(struct ring_event) events;
};

typedef LIST(struct ring) ring_list;
