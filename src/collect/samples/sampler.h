/* The source of samples on each CPU: perf events, their redraws, and their return after hotplug. */
#pragma once

#include "collect/bpf/kernel.h"
#include "stats/shares.h"

struct sampled_cpu {
	int fd;	     /* of its perf event, or -1 */
	int trouble; /* UNSAMPLED_HOTPLUG or UNSAMPLED_REFUSED in this frame, or NONE */
	uint64_t hotplug_steps, redraw_ns, mirror;
	uint64_t stretch_ns, stretch_weight[CLASS_COUNT]; /* when the running stretch began */
	struct observation seen;
};

/* One source at one rate on one set of CPUs. A switch makes a new one. */
struct sampler {
	struct kernel *kernel;
	struct source source;
	struct cpuset chosen;
	struct random random;
	uint64_t hold_ns, next_redraw_ns;
	struct sampled_cpu cpus[];
};

static inline bool source_interrupts(int source)
{
	return source != SOURCE_TICK && source != SOURCE_NONE;
}

int sampler_open_event(int source, int hz, int cpu); /* not yet enabled; -1 with errno */
/* Finds out which perf sources this kernel allows, and sets their features. */
void sampler_probe(struct kernel *kernel);
int sampler_rate_limit(int source);

/* Opens everything and starts nothing, so that a failure leaves the old sampler as it was. */
struct sampler *sampler_open(struct kernel *kernel, struct source source,
			     const struct cpuset *chosen, struct error *error);
void sampler_start(struct sampler *sampler); /* right after the flip to its first bank */
void sampler_stop(struct sampler *sampler);
void sampler_close(struct sampler *sampler);

/* Redraws what is due, and follows hotplug. Returns when to call again. */
uint64_t sampler_step(struct sampler *sampler);
int sampler_unsampled(const struct sampler *sampler, int cpu); /* why, or NONE */
/* What was seen of a CPU in the quiet bank, from `start` to `end`. Begins its next frame. */
struct observation sampler_observe(struct sampler *sampler, int cpu, unsigned bank, uint64_t start,
				   uint64_t end);
