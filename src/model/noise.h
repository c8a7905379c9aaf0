/* The noise section of a frame: all that took a CPU from its task, by CPU and by victim. */
#pragma once

#include "model/waits.h"

#define NOISE_OCTAVES 32
#define NOISE_STEPS 8
#define OTHER_CAUSES "(others)" /* the name of a row that sums the lightest of its kind */

enum {
	NOISE_IRQ,
	NOISE_TIMER,
	NOISE_IPI,
	NOISE_NMI,
	NOISE_SOFTIRQ,
	NOISE_WORK,
	NOISE_TASK,
	NOISE_STEAL,
	NOISE_KINDS
};

extern const char *const noise_kind_names[];

/* What does not apply to its kind is NONE. */
struct noise_cause {
	int kind;
	const char *name; /* of a device, a function, a softirq or a task */
	int irq;
	int reason;   /* of an IPI */
	int pid, tid; /* of a task, unless there are several of that name */
	bool own;     /* it is sampletop, or its sampling */
};

#define NOISE_CAUSE(kind, name) ((struct noise_cause){ kind, name, NONE, NONE, NONE, NONE })

/* What one cause took from one CPU, or from one victim on any CPU. */
struct noise_row {
	int cpu;
	struct thread victim;
	bool followed; /* the victim is selected, passes a filter or is a COMMAND's */
	struct noise_cause cause;
	uint64_t count;	  /* of those that have ended */
	uint64_t ns;	  /* net of all that nested in it */
	uint64_t idle_ns; /* the part of that in which no task was running or preempted */
	uint64_t max_ns;
	uint64_t octaves[NOISE_OCTAVES]; /* the counts by length; see noise_octave() */
};

struct noise_step {
	struct noise_cause cause;
	uint64_t ns;
};

/* From when a task lost its CPU until it had it back. */
struct disturbance {
	int cpu;
	struct thread victim;
	bool followed;
	int64_t start_ns;
	uint64_t ns;		       /* of its steps, and of any beyond NOISE_STEPS */
	LIST(struct noise_step) steps; /* in the order in which they began */
};

typedef LIST(struct noise_row) noise_list;
typedef LIST(struct disturbance) disturbance_list;

struct noise {
	bool known;
	bool narrowed; /* a filter or a COMMAND has left out all other victims */
	noise_list rows, victims;
	uint64_t rest_ns, victims_rest_ns; /* that have no row */
	disturbance_list worst;
	uint64_t unseen;     /* switches for which the kernel ran no BPF */
	uint64_t unfollowed; /* preemptions whose victim is not known, as too many were waiting */
};

/* The first is below 128 ns, and each further one begins at twice the one before. */
struct bucket noise_octave(int octave);
int noise_octave_of(uint64_t ns);

bool noise_is_tick(const struct noise_cause *cause);
uint64_t noise_cause_key(const struct noise_cause *cause); /* the same for all tasks of one name */
void noise_row_add(struct noise_row *sum, const struct noise_row *part); /* of the same cause */

/* For list_sort(): of rows, and of disturbances. */
int noise_heaviest_first(const void *left, const void *right);
int noise_longest_first(const void *left, const void *right);

struct frame_sum;

/* These add to a sum's section. A row with no CPU is a victim's. */
void noise_count(struct frame_sum *sum, const struct noise_row *row);
void noise_count_disturbance(struct frame_sum *sum, const struct disturbance *disturbance);
/*
 * Says less of the lightest until each list is within `times` that of one frame, and loses no time.
 * If it has had to, it returns true, and the sum must be rebuilt before more is added.
 */
bool noise_fit(struct frame_sum *sum, size_t times);
/* With the heaviest first. */
struct noise noise_copy(const struct noise *noise, struct arena *arena);
