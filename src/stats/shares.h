/* From weighted samples to shares of wall time, with their margins. docs/method.md has the why. */
#pragma once

#include "base/random.h"
#include "model/frame.h"

#define Z_95 1.959964
#define FEW_SAMPLES 30 /* a share that rests on fewer is marked */
#define JITTER_SPREAD 0.3

/* Half of Wilson's 95% interval for a share from 0 to 1, in percentage points. */
double wilson_margin(double share, double samples);
/* From the share to the further end of that interval, which is never beyond 0 or 100. */
double wilson_reach(double share, double samples);

/* How many samples of one period would tell as much. */
double weight_samples(struct weight weight);
/* wilson_margin() for the share that a part has of the whole. */
double weight_margin(struct weight part, struct weight whole);
/* The same for bytes of which some were sampled; and how far their own sum may be off, in bytes. */
double weight_margin_of_bytes(struct weight part, struct weight whole);
double weight_bytes_reach(struct weight weight);

/* Periods come in mirrored pairs, which keeps the mean rate near `hz`. `mirror` starts as 0. */
uint64_t jitter_period(struct random *random, int hz, uint64_t *mirror);
/* How long one period is kept, when `cpus` CPUs take turns. */
uint64_t jitter_hold_ns(int hz, int cpus);

/* Running sums over the batches between redraws, for the spread between them. */
struct batches {
	double count, time, time_squared;
	double part[CLASS_COUNT], part_squared[CLASS_COUNT], part_time[CLASS_COUNT];
	double busy_squared, kernel_squared,
		kernel_busy; /* for the kernel's share of the busy time */
};

/* `weight` is what the batch's samples weighed, by class; `ns` is its whole periods. */
void batches_add(struct batches *batches, const uint64_t *weight, uint64_t ns);

/* The part of a frame in which a budget had a CPU on its slow timer. */
struct dozing {
	uint64_t ns, period_ns;
	uint64_t busy_ns;     /* by the scheduler's account */
	uint64_t busy_weight; /* and by the samples */
};

/* One CPU in one frame. */
struct observation {
	bool cycles; /* the weights are cycles, not nanoseconds */
	uint64_t weight[CLASS_COUNT];
	uint64_t wall_ns, period_ns;
	uint64_t discarded_ns; /* parts of periods, lost when the timer was restarted */
	uint64_t missed_ns;
	uint64_t idle_ns;	/* by the scheduler's account */
	struct batches batches; /* of the time in which it did not doze */
	struct dozing dozing;
};

/* Takes off what had been counted earlier in the frame. Wall and idle time stay. */
void observation_subtract(struct observation *seen, const struct observation *earlier);

/* What it takes to turn the weight of a task on that CPU into a share. */
struct scale {
	double pct_per_weight;
	double samples;	      /* that a task running all the time would get */
	double spread, busy;  /* the CPU's margin between redraws, and the share that caused it */
	double design_effect; /* of its split; see struct task */
	double dozing_margin; /* what the slow timer adds to any share's margin */
	bool samples_irqs;    /* the samples come in NMIs, and so meet the handlers of interrupts */
};

/* Needs cpu->samples and cpu->missed. Sets pct and margin, and may add to missed. */
struct scale shares_estimate(struct cpu *cpu, const struct observation *seen);
void shares_of_task(struct task *task, const uint64_t *weight, struct scale scale);
/* How far the kernel's share of a task's samples may be off, from 0 to 1; NaN if it has none. */
double shares_split_reach(const struct task *task);
