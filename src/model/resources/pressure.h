/* The section of a frame that has the kernel's own counts of waiting: PSI, and CPU quotas. */
#pragma once

#include "model/values.h"

#define THROTTLES_MAX 32

enum { PRESSURE_CPU, PRESSURE_IO, PRESSURE_MEMORY, PRESSURES };

extern const char *const pressure_names[];

/* The time in which some task was held up for that resource, and in which all were. */
struct pressure_time {
	bool known;
	uint64_t some_ns, full_ns;
};

/* A cgroup that has used up its CPU quota. */
struct throttle {
	const char *cgroup;
	uint64_t periods, throttled_periods;
	uint64_t ns; /* summed over CPUs */
};

struct pressure {
	struct pressure_time of[PRESSURES];
	LIST(struct throttle) throttles;
};

/* Whether that cgroup, which may be NULL, or one above it is among the throttled. */
bool pressure_throttles(const struct pressure *pressure, const char *cgroup);
