/* The records that all programs and the collector share. */
#pragma once

#include "bpf/common/task_state.h"

/* These follow the enums of src/model; collect/bpf/kernel.c asserts it. */
enum { SAMPLE_USER, SAMPLE_KERNEL, SAMPLE_SOFTIRQ, SAMPLE_GUEST, SAMPLE_IDLE, SAMPLE_CLASSES };
enum { IPI_RESCHED, IPI_CALL, IPI_IRQ_WORK, IPI_TIMER, IPI_OTHER, IPI_REASONS };
enum { RECORD_SAMPLE, RECORD_RAISE, RECORD_ENTRY, RECORD_EXIT };
enum { FROM_TASK, FROM_IRQ, FROM_OWN };

enum { SAMPLER_OFF, SAMPLER_TICK, SAMPLER_TIMER, SAMPLER_CYCLES };
enum {
	FULL_TASKS,
	FULL_SHORT_LIVED,
	FULL_ADDRESSES,
	FULL_TAGS,
	FULL_RINGS,
	FULL_THREAD_STATES,
	FULL_WAITS,
	FULL_NOISE,
	FULL_FILES,
	FULL_CONNECTIONS,
	FULL_MEMORY,
	FULL_KINDS
};
enum { COUNTING_NOTHING, COUNTING_WAITS, COUNTING_STACKS }; /* the last is waits and their stacks */

/*
 * What a sample's frames can be wanted for: its whole stack, its function for two lists, or its
 * stack by an id, for a slow call or a lock's holder.
 */
enum { USE_STACK, USE_COMMAND, USE_SUBJECT, USE_BY_ID, USE_KINDS };

#define WHOLE_STACK_USES (1U << USE_STACK | 1U << USE_BY_ID)

#define MASK_WORDS_MAX 128 /* 8,192 CPUs, the kernel's own ceiling */
#define GRID_GROUPS 64
#define CACHE_ALIGNED __attribute__((aligned(64)))

/* Fixed at load, so that the verifier can use them as bounds and drop dead code. */
struct constants {
	__u32 cpu_limit; /* highest possible CPU, plus one */
	__u32 mask_words;
	__u32 group_size;	 /* CPUs in one column of the IPI grid */
	__u32 short_lived_limit; /* short-lived rows beyond which parents are no longer told apart
				  */
	__u32 in_pid_namespace;
	__u32 locked_down; /* so that no program may copy the kernel's memory */
	__u32 hide_tick;   /* for tests: the tick's function is taken to have another name */
	__u32 filtering;   /* by any of the next three, or by `cgroup` */
	__u32 tagging;	   /* descendants are followed: a command's, or those of -p */
	__u32 by_pid, by_uid, uid;
	__u32 reads_chosen; /* for tests: paths and addresses are read only of a filter's tasks */
	__u32 page_shift;
	__u32 task_rows, short_lived_rows; /* that any task may take; a filter's tasks have more */
	__u64 cache_slots;		   /* of a bank, see row_cache.h: a power of two, or 0 */
	__u64 tick_ns;
	__u64 cgroup; /* the id of --cgroup, or 0 */
};

/* What is measured in one bank. Written only while that bank is quiet. */
struct bank_settings {
	__u64 start_ns;
	__u64 stack_unit_ns; /* under a budget, the period that counts 1 in a stack; else 0 */
	__u32 sampler;
	__u32 record_kinds; /* bit mask of what is streamed */
	__u32 reasons;	    /* bit mask of the IPI filter */
	__u32 hide_entries;
	__u32 sample_uses; /* a bit for each use but USE_SUBJECT */
	__u32 stack_sets;  /* a bit for each that is gathered */
	__u32 waits;	   /* a COUNTING_ value */
	__u32 noise, io, memory;
	__u32 explains;	       /* the spans' calls get accounts */
	__u32 follows_holders; /* every thread that passes the filters has thread events */
	__u32 stack_buffer; /* which of each CPU's two; this alone changes in a bank that is in use
			     */
};

/* In place of a pid: every task that passes the filters. The collector picks out a group's. */
#define SUBJECT_ANY (-2)

#define EXPLAINED_PROCESSES 1024

struct control {
	__u32 epoch;	      /* its lowest bit is the bank in use */
	__u32 throttle_after; /* samples between two ticks at which perf stops an event */
	__u32 has_subject;    /* somebody's functions are gathered */
	__u32 zero;	      /* which the verifier does not know */
	struct bank_settings bank[2];
	__u64 switch_ns;		      /* a period set before this is the old source's */
	__u64 tick_function, wakeup_function; /* of the timers of the tick, and of a sleep */
	__u64 pid_namespace;
	__u32 pid_level;
	__u32 own_tgid;
	/* Whose functions are gathered, in the viewer's pids; -1 for nobody, or SUBJECT_ANY. */
	__s32 subject_pid, subject_tid, subject_cpu;
	__u32 short_lived_rows[2] CACHE_ALIGNED;
	__u32 task_rows[2]; /* counted only while there is a filter */
	__u32 isolated_hits[2];
	__u64 cgroups_removed;
	__u64 thread_events CACHE_ALIGNED; /* ever; see thread_events.h */
	/* By tgid: those that make calls which are explained, or hold a lock that one waits for. */
	__s32 explained_processes[EXPLAINED_PROCESSES] CACHE_ALIGNED;
};

enum {
	CPU_SAMPLED = 1,
	CPU_STREAMED = 2,
	CPU_FROM = 4, /* passes --from */
	CPU_TO = 8,   /* passes --to */
	CPU_ISOLATED = 16,
};

/* Where the next IPI sent from this CPU comes from. */
struct origin {
	__u64 callsite, function;
};

/* What handover.bpf.h passes on of a sample. */
struct handover {
	__u32 bank, in_kernel;
	__u64 count; /* 1, or under a budget its period in units */
	__u64 ns;    /* the time that it stands for */
};

/* What stream.bpf.h passes on of an event. */
struct event_note {
	__u64 raised_ns; /* of an entry whose cause is certain; else 0 */
	__u64 mask; /* of a raise to several CPUs: the bits, or beyond one word their address */
	__u32 epoch;
	__s16 to;
	__u8 kind : 4, context : 4, what;
};

enum {
	NOTE_SAMPLE,
	NOTE_ENTRY,
	NOTE_EXIT,
	NOTE_MASK,
	NOTE_RAISE,
	EVENT_NOTES = NOTE_RAISE + IPI_REASONS
};

/* The time in the handlers of hard interrupts, ever. */
struct irq_time {
	__u64 busy_ns, idle_ns; /* by what they interrupted */
	__u64 unsampled_ns;	/* of the first: what long ones lasted beyond a period */
};

/* A source of interrupts is one of these, or the address of its handler's struct irqaction. */
enum { SOURCE_OF_TIMER = 1, SOURCE_OF_IPI, SOURCE_OF_SOFTIRQ /* plus its number */ };

struct interruption {
	__u64 source, first_ns, count, ns;
};

#define INTERRUPTIONS 4

/* What has happened to the running thread since it came to its CPU; see thread_logs.h. */
struct running_call {
	__u64 began_ns; /* of its latest call; 0 unless one that is explained may be open */
	__u32 log;	/* its slot plus 1, or 0 */
	__u64 interrupted_ns, last_interrupt_ns, last_sample_ns;
	__u64 softirq_since_ns, irqs_before_softirq_ns;
	struct interruption interruptions[2 * INTERRUPTIONS]; /* the hard ones, then the soft */
};

/* One CPU's state across banks, in cache lines by writer. */
struct cpu_state {
	/* The collector's. */
	__u32 flags[2];
	__u64 tickless; /* it is in nohz_full */
	__u64 period_ns;
	__u64 restart_ns; /* when the timer last began a period; 0 while that is being changed */

	/* The CPU's own. */
	__u64 in_flight[2] CACHE_ALIGNED; /* programs that are writing to each bank */
	__u64 meter_phase, metered_from_ns, hooks_ns, hook_runs; /* see meter.bpf.h */
	__u64 debt_ns, debt_as_of_ns, shed;			 /* likewise; the last is ever */
	__u64 sure_unwind_ns;		 /* from when a sample's stack is read, whatever the debt */
	__u64 lock_marks, locks_refused; /* see locks.bpf.h */
	__u64 perf_samples, trials;	 /* ever */
	__u64 sample_unwinds, sample_unwinds_ns; /* ever; the budget has to pay for them too */
	__u64 uncounted_ns; /* of periods, which was too little for another unit */
	__u64 due_ns;	    /* of the next sample */
	__u64 seen_restart_ns;
	__u64 idle_since_ns; /* 0 while a task runs */
	__u32 idle_known;
	__u32 since_tick;			      /* samples */
	__u64 softirq_task, irq_action, irq_since_ns; /* see context.bpf.h */
	__u32 softirq;				      /* the last to begin */
	__u8 in_irq, in_timer;
	__u8 timer_is_irq; /* no hook has told of the interrupt in which a timer now runs */
	__u8 unthrottled;  /* at the last tick that had a sample before it */
	struct irq_time irq_time;
	__u64 sampled_busy_ns; /* with cycles: the CPU's busy time as of the last sample of it */
	__u32 waking_own;      /* the timer that is running ends a sleep of one of our threads */
	__u64 entry_ns;
	__u64 idle_ns;
	__u64 idle_version; /* odd while idle_ns and idle_since_ns disagree */
	/* Of the running task, when it was last charged. */
	__u64 base_runtime, base_utime, base_stime, base_delay, base_read, base_written;
	__u64 base_irq;
	__u64 tick_utime, tick_stime, tick_gtime;
	__u32 in_tick;
	__u32 base_pid;
	__u64 next_seq;
	__u64 records_dropped;
	__u32 merge_credit[IPI_REASONS], just_merged[IPI_REASONS]; /* see count_merged() */
	struct origin queued[2], sent[2]; /* each from a task, and from an interrupt */
	struct handover handed[2];	  /* from perf, and from the tick */
	struct event_note notes[EVENT_NOTES];
	struct running_call call;

	/* Other CPUs'. */
	__u64 raised[IPI_REASONS] CACHE_ALIGNED; /* since the last entry */
	__u64 raised_ns[IPI_REASONS];
	__u64 hotplug_steps;
};

/* One CPU's counts in one bank. The collector reads them for the frame, and then zeroes them. */
struct cpu_bank {
	__u64 samples[SAMPLE_CLASSES];
	__u64 weight[SAMPLE_CLASSES]; /* nanoseconds, or cycles */
	__u64 unattributed[SAMPLE_CLASSES];
	__u64 ticks[SAMPLE_CLASSES];
	__u64 missed, missed_ns, throttled;
	__u64 full[FULL_KINDS]; /* counts that found no room, by table */
	__u64 exits;
	__u64 runnable_ns; /* for which tasks had waited before they ran here */
	__u64 produced, dropped, last_drop_ns;
	__u64 raise[IPI_REASONS], entry[IPI_REASONS], exit[IPI_REASONS], handler_ns[IPI_REASONS];
	__s64 merged;
	__u64 avoided;
	__u64 flows_rest, senders_rest;
	__u64 command_rest; /* a COMMAND's raises that no sender has: filtered out, or no room */
	__u64 grid_total;
	__u64 grid[GRID_GROUPS][IPI_REASONS]; /* raises by target; last, as it is seldom cleared */
} CACHE_ALIGNED;

/* As the start of a key: that tid has ceased to be, as its thread called exec. */
#define START_RENUMBERED (~0ULL)

/* A pid alone can be reused; with the start time it names one task. */
struct task_key {
	__u64 start_ns;
	__u64 kernel_tid;
};

enum {
	ROW_KTHREAD = 1,
	ROW_EXITING = 2,
	ROW_FOREIGN = 4,
	ROW_THREAD = 8, /* short-lived threads of the process ppid */
	ROW_TAGGED = 16,
	ROW_IN_CGROUP = 32, /* at or below constants.cgroup */
};

#define THREADS_UNTOLD 0xffff

struct short_lived_key {
	__u64 comm[2];
	__u64 cgroup;
	__s32 ppid;
	__s32 ancestor; /* the nearest that is older than the bank */
	__u32 uid, flags;
};

/* One task's counts in one bank. All are __u64, since row_merge() adds them as an array. */
struct row_counts {
	__u64 samples[SAMPLE_IDLE];
	__u64 weight[SAMPLE_IDLE];
	__u64 runtime_ns, utime_ns, stime_ns, runnable_ns;
	__u64 irq_ns; /* in the handlers of hard interrupts, which the run time may include */
	__u64 ipi_raised, ipi_received;
	__u64 read_bytes, write_bytes;
	__u64 received_bytes, sent_bytes;
	__u64 exited;
};

/* What a sample touches comes first: its time is nearly all cache misses. */
struct task_row {
	__u64 comm[2];
	__s16 last_cpu;
	__u16 threads; /* of its process, up to THREADS_UNTOLD */
	__u8 used;     /* so it has been described, and last_cpu is in `cpus` */
	__u8 flags, state, prio;
	struct row_counts counts;
	__u64 leader_comm[2];
	__u64 cgroup;
	__u64 total_ns;
	__u64 delay_ns;	      /* the scheduler's run_delay as last charged, plus 1; 0 for not yet */
	__s32 pid, tid, ppid; /* the viewer's; 0 for one that it cannot see */
	__u32 uid;
	__u64 cpus[]; /* mask_words long */
};
