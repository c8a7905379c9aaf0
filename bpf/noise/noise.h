/* What noise.bpf.c shares with the collector, beyond shared.h. */
#pragma once

/* These follow the model's kinds; collect/noise/names.c asserts it. */
enum {
	NOISE_OF_IRQ,
	NOISE_OF_TIMER,
	NOISE_OF_IPI,
	NOISE_OF_NMI,
	NOISE_OF_SOFTIRQ,
	NOISE_OF_WORK,
	NOISE_OF_TASK
};

#define VECTOR_BASE 0x40000000 /* in a source's number: an x86 vector that is no device's */
#define TLB_SHOOTDOWN 1	       /* as a function, on a kernel that does not say which one ran */

/* What has taken a CPU. It is a key, so all that does not apply is 0. */
struct noise_source {
	union {
		__u64 function;
		__u64 name[4]; /* of a device's handler, or of a task */
	};
	__u32 number; /* of an interrupt or a softirq, or an IPI's reason */
	__u16 kind;
	__u16 own; /* it is sampletop, or its sampling */
};

/* A task; mostly the one that a CPU was taken from. */
struct sufferer {
	__u64 comm[2];
	__s32 pid, tid; /* the viewer's */
};

/*
 * Each bank has three tables of rows, so that one cannot crowd out another: by CPU, by a victim
 * that the user has asked for, and by any other victim.
 */
enum { ROWS_BY_CPU, ROWS_OF_WANTED, ROWS_OF_OTHERS, ROW_TABLES };

#define ROW_OCTAVES 32
#define SEVERAL_TASKS (-1)

struct source_row {
	struct noise_source by;
	__u64 count, ns, idle_ns, max_ns;
	__u32 used, cpu;
	__s32 pid, tid; /* of a task that took the CPU, or SEVERAL_TASKS */
	struct sufferer victim;
	__u32 octaves[ROW_OCTAVES]; /* the first is below 128 ns, and each next one doubles that */
};

#define DISTURBANCE_STEPS 8

/* All that one source had of a disturbance. */
struct disturbance_step {
	struct noise_source by;
	__u64 tag, began_ns, ns;
	__s32 pid, tid;
};

/* From when a task loses its CPU until it has it back. */
struct raw_disturbance {
	__u64 start_ns, end_ns;
	__u64 ns; /* of the steps, and of those that found no room */
	struct sufferer victim;
	__u32 steps, wanted;
	struct disturbance_step step[DISTURBANCE_STEPS];
};

/* The task that runs on a CPU, or one that has been preempted there and waits to go on. */
struct victim {
	__u64 task;
	__u64 gone_ns; /* when it was moved to another CPU */
	__u64 tag;     /* of the disturbance's sufferer */
	__u32 kept;    /* the disturbance's place among the worst, plus 1 */
	__u32 passes;  /* the filters */
	struct raw_disturbance disturbance;
};

#define VICTIMS 9 /* for each CPU; one is always the running task's */

/* What can be going on at once on a CPU. Time goes to the highest one that is. */
enum { LEVEL_TASK, LEVEL_WORK, LEVEL_SOFTIRQ, LEVEL_INTERRUPT, LEVELS };

struct nesting_level {
	__u64 what; /* 0 if nothing; a work item's function; a softirq's number plus 1; else 1 */
	__u64 fresh_ns, counted_ns; /* of its time, what is not in a row yet, and what is */
	__u64 began_ns;
};

/* The work item and the softirq of a task that has left its CPU in the middle of them. */
struct parked {
	struct nesting_level work, softirq;
};

struct noise_cpu {
	__u64 since_ns;	    /* all before this has gone to a nesting level */
	__u64 nmi_ns;	    /* since then */
	__u64 task;	    /* that is running, as far as we know */
	__u32 running;	    /* its place among the victims */
	__u32 waiting;	    /* a bit for each of the others */
	__u32 departed;	    /* one of those has been moved */
	__u32 editing;	    /* a disturbance */
	__u32 closing;	    /* a softirq, whose time is not in its disturbance yet */
	__u32 sharing;	    /* a handler of a shared interrupt has run, and another is to come */
	__u32 handled;	    /* by one of them */
	__u32 work_is_done; /* its nesting level stays open until the next item, or the next switch
			     */
	struct nesting_level levels[LEVELS];
	struct noise_source interrupt;

	/* The function that is running in that interrupt, and the time of the longest so far. */
	__u64 function, function_began_ns, longest_ns;
	__u64 samples, nmi_samples; /* that the CPU had taken before it, and at the last NMI */

	/* With no interrupt for long, the collector counts a task's time itself, and moves
	 * since_ns. */
	struct sufferer rival;
	__u64 collected_ns;

	__u64 parked_softirqs;
	__u64 unseen, unfollowed; /* ever: switches that were missed, and victims with no place */
} CACHE_ALIGNED;

#define WORST_KEPT 4

/* One CPU's worst disturbances in one bank. */
struct worst_list {
	__u32 used, least;
	__u64 least_ns; /* 0 until it is full */
};

struct noise_bank {
	__u64 rest_ns, victims_rest_ns; /* that found no row */
	struct worst_list worst[2];	/* of other victims, and of wanted ones */
} CACHE_ALIGNED;

/* Fixed at load. */
struct noise_limits {
	__u32 row_sets; /* in each table */
	__u32 parking_sets;
	__u32 disturbances; /* in each list: WORST_KEPT, or more for a benchmark */
};
