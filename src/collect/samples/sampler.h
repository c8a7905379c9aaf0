/* The source of samples on each CPU: perf events, their redraws, and their return after hotplug. */
#pragma once

#include "collect/bpf/kernel.h"
#include "stats/budget.h"
#include "stats/shares.h"

/*
 * Under a budget a CPU has two timers, of which one runs and the other stands. A timer that is
 * stopped keeps what was left of its period, so a change of rate neither skips time nor repeats it.
 */
struct standing_timer {
	int fd;			    /* -1 without a budget */
	uint64_t period_ns, run_ns; /* the second of the period in which it was stopped */
};

/* What a budget knows of a CPU. The counters are as they were when it last went by them. */
struct budgeted_cpu {
	struct standing_timer standing;
	bool dozing; /* the slow timer is the one that runs */
	struct wakefulness wakefulness;
	uint64_t look_ns, idle_ns;
	uint64_t samples, unwinds, unwinds_ns;
	double unwind_ns; /* that a sample's stack takes */
};

struct sampled_cpu {
	int fd;	     /* of the perf event that runs, or -1 */
	int hz;	     /* which only a budget makes other than the source's */
	int trouble; /* UNSAMPLED_HOTPLUG or UNSAMPLED_REFUSED in this frame, or NONE */
	uint64_t hotplug_steps, redraw_ns, mirror;
	uint64_t batch_ns, batch_idle_ns, batch_weight[CLASS_COUNT]; /* as the batch began */
	double samples_asked, seconds_asked;			     /* in this frame */
	struct observation seen;
	struct budgeted_cpu budget;
};

/* One source at one rate on one set of CPUs. A switch makes a new one. */
struct sampler {
	struct kernel *kernel;
	struct source source;
	double budget,
		sample_ns; /* 0 for none; and the cost that it goes by, which the guard sets */
	struct cpuset chosen;
	struct random random;
	int cpu_count; /* of the chosen */
	uint64_t next_redraw_ns, next_look_ns;
	struct sampled_cpu cpus[];
};

static inline bool source_interrupts(int source)
{
	return source != SOURCE_TICK && source != SOURCE_NONE;
}

/* Opens everything and starts nothing, so that a failure leaves the old sampler as it was. */
struct sampler *sampler_open(struct kernel *kernel, struct source source, double budget,
			     const struct cpuset *chosen, struct error *error);
void sampler_start(struct sampler *sampler); /* right after the flip to its first bank */
void sampler_stop(struct sampler *sampler);
void sampler_close(struct sampler *sampler);

/* Redraws what is due, and follows hotplug. Returns when to call again. */
uint64_t sampler_step(struct sampler *sampler);
int sampler_unsampled(const struct sampler *sampler, int cpu); /* why, or NONE */
