/* The samples' section of a frame: the source, and a row for each CPU. */
#pragma once

#include "model/classes.h"
#include "model/ipis.h"

enum { SOURCE_JITTER, SOURCE_CLOCK, SOURCE_TICK, SOURCE_CYCLES, SOURCE_NONE, SOURCE_COUNT };
enum { VERDICT_AGREE, VERDICT_UNSURE, VERDICT_DISAGREE, VERDICT_COUNT };

/* Why a CPU has no shares. */
enum {
	UNSAMPLED_OFFLINE,
	UNSAMPLED_ISOLATED,
	UNSAMPLED_LEFT_OUT,
	UNSAMPLED_NO_SOURCE,
	UNSAMPLED_NOHZ_FULL,
	UNSAMPLED_HOTPLUG,
	UNSAMPLED_REFUSED,
	UNSAMPLED_TOO_SHORT,
	UNSAMPLED_COUNT
};

/* Why a verdict is what it is; docs/method.md explains each. */
enum {
	CAUSE_TICK_SYNC,
	CAUSE_TICK_DODGE,
	CAUSE_CLOCK_SYNC,
	CAUSE_SAME_CLOCK,
	CAUSE_NOHZ_FULL,
	CAUSE_GUEST,
	CAUSE_STEAL,
	CAUSE_IRQS_OFF,
	CAUSE_FEW_SAMPLES,
	CAUSE_MISSED,
	CAUSE_CONTAINER,
	CAUSE_SHORT_TASKS,
	CAUSE_HARD_IRQ,
	CAUSE_COUNT
};

/* The columns of /proc/stat, in its own order. */
enum {
	STAT_USER,
	STAT_NICE,
	STAT_SYSTEM,
	STAT_IDLE,
	STAT_IOWAIT,
	STAT_IRQ,
	STAT_SOFTIRQ,
	STAT_STEAL,
	STAT_GUEST,
	STAT_GUEST_NICE,
	STAT_COLUMNS
};

extern const char *const source_names[],
	*const verdict_names[], *const unsampled_names[], *const cause_names[], *const stat_names[];

struct source {
	int name, hz;
	double achieved_hz; /* samples a second that a sampled CPU gave, on average */
};

/* In clock ticks of 1/100 s. */
struct proc_stat {
	bool known;
	uint64_t column[STAT_COLUMNS];
};

/* In percent, under vmstat's own titles. */
struct vmstat {
	double us, sy, id, wa, st;
	double hi; /* the part of sy that is in hard interrupts, as top calls it */
};

struct cpu {
	int cpu;
	bool online, nohz_full;
	int unsampled; /* why there is no `pct` */
	struct counts samples, tick;
	uint64_t missed, throttled; /* the second is a part of the first */
	struct shares pct;
	double margin;
	double hz; /* the mean rate that was asked of it; NaN if it was not sampled, or is not told
		    */
	double summed_seconds; /* only in a sum of frames: the time that `pct` is the mean of */
	uint64_t busy_ns;      /* by the scheduler's own account */
	uint64_t runnable_ns;  /* for which tasks had waited before they ran on it */
	struct proc_stat proc_stat;
	int verdict, cause;
	const char *why;
	int suspect_tid;
	struct cpu_ipi ipi;
};

typedef LIST(struct cpu) cpu_list;

struct cost {
	double monitor_pct;  /* of one CPU */
	double sampling_pct; /* of each sampled CPU */
	double hooks_pct;    /* of the CPU on which they took most */
	int pid; /* of the monitor, whose own doings are no finding; not above 0 if unknown */
};

struct system {
	double load[3];
	uint64_t switches, forks;
	bool irq_accounting; /* the kernel times interrupts, and leaves them out of run time */
};

static inline bool source_equal(struct source a, struct source b)
{
	return a.name == b.name && a.hz == b.hz;
}

struct frame;

const char *unsampled_in_words(int unsampled);
void proc_stat_add(struct proc_stat *sum, const struct proc_stat *part);
struct vmstat proc_stat_vmstat(const struct proc_stat *stat);
const struct cpu *frame_cpu(const struct frame *frame, int cpu); /* NULL if it has no such row */
/* The rate of that CPU's samples. Where its row does not say, it is the source's. */
double frame_cpu_hz(const struct frame *frame, const struct cpu *cpu);
/* The whole machine as one row numbered NONE: counts summed, shares averaged. */
struct cpu frame_all_cpus(const struct frame *frame);
