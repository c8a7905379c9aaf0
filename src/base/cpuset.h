/* Sets of CPUs, and their lists as the kernel and people write them. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

#define CPU_LIMIT 8192			/* the largest NR_CPUS that a kernel can have */
#define CPUSET_TEXT_MAX (CPU_LIMIT * 3) /* holds any set as a list */

/* It has the layout of a cpu_set_t, so it can be given to sched_setaffinity(). */
struct cpuset {
	uint64_t words[CPU_LIMIT / 64];
};

#define cpuset_each(cpu, set) \
	for (int cpu = cpuset_next(set, 0); cpu >= 0; cpu = cpuset_next(set, cpu + 1))

void cpuset_add(struct cpuset *set, int cpu);
bool cpuset_has(const struct cpuset *set, int cpu);
int cpuset_next(const struct cpuset *set, int from); /* -1 if there is none */
int cpuset_count(const struct cpuset *set);

/* Lists look like "0,2,7-42". Spaces are allowed, and a blank list is the empty set. */
bool cpuset_parse(struct cpuset *set, const char *list, struct error *error);
/* As above, but each CPU must be in `valid`. */
bool cpuset_parse_among(struct cpuset *set, const char *list, const struct cpuset *valid,
			struct error *error);
char *cpuset_format(const struct cpuset *set, char *out, size_t size);
