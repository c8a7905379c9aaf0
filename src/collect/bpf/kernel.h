/*
 * The first BPF object, which takes the samples and keeps the task rows, and the memory that it
 * shares with us. Every further object uses its maps: the banks, each CPU's state and the filters.
 */
#pragma once

#include "base/map.h"
#include "collect/bpf/loader.h"
#include "collect/machine.h"
#include "collect/symbols/modules.h"
#include "feed/setup.h"

#include "bpf/common/shared.h"
#include "bpf/common/buckets.h"
#include "bpf/samples/samples.h"
#include "bpf/common/row_cache.h"
#include "bpf/common/slots.h"

/* For asserting that an enum of the programs follows one of the model. */
#define SAME(a, b) ((int)(a) == (int)(b))

/* For each run of a hook; see hook_cost.h. */
struct hook_correction {
	double units;
	double unit_ns; /* the least that a trivial system call has taken */
};

struct kernel {
	struct machine machine;
	struct loader loader;
	struct constants constants;
	struct samples_bpf *samples;   /* its maps and programs are in samples.skel.h */
	struct bpf_object *ipis;       /* that counts IPIs; NULL if it could not be loaded */
	LIST(struct object *) objects; /* the optional ones that are open; see object.h */
	uint64_t closed_recursion_misses;
	const struct object *thread_states; /* that has that table, while waits are on */
	struct feature features[FEATURE_COUNT];
	struct arena arena; /* of the features' reasons */
	struct map symbols; /* the names of kernel addresses, once they have been asked for */
	struct modules modules;
	int tracefs; /* -1 if it cannot be read, and then `no_tracefs` says why */
	struct error no_tracefs;
	bool follows_children;	  /* so the marked tasks are those of -p, and no COMMAND's */
	bool rcu_unlock_can_loop; /* see hazards.c */
	bool times_irqs;	  /* the hooks at both ends of interrupts are there */
	bool has_irq_accounting;  /* CONFIG_IRQ_TIME_ACCOUNTING, which may still be off */
	bool raises_by_fentry;	  /* as this kernel has no tracepoints for them */
	bool names_oom_victims;	  /* its tracepoint has the task, and not only a pid */
	bool migrates_pages;
	const struct object_hook *socket_hooks; /* by which it can count the bytes of sockets */
	struct hook_correction hook_correction;

	/* Of the frame that is being read. */
	uint64_t unread; /* programs that outlasted the flip, and tables that failed to read */
	struct sentence notice; /* for the frame that is being measured */

	/* The programs' own memory, mapped into ours. */
	struct control *control;
	struct cpu_state *states; /* by CPU */
	struct cpu_bank *banks;	  /* two for each CPU */
	char *cache_slots;	  /* whose size depends on the number of CPUs */
	struct slot_set *perf_owners;
	const struct removed_cgroup *removed_cgroups;
};

/* Loads and attaches it. `machine` must have been read. */
bool kernel_open(struct kernel *kernel, const struct setup *setup, struct error *error);
void kernel_close(struct kernel *kernel);
/* Gives a further object, before it is loaded, the maps that all objects share. */
void kernel_share(const struct kernel *kernel, struct bpf_object *object);

static inline uint32_t slots_in(uint32_t sets)
{
	return sets * SLOT_WAYS;
}

static inline bool kernel_has(const struct kernel *kernel, int feature)
{
	return kernel->features[feature].state == FEATURE_ON;
}

/* The bank that the programs are counting in. */
static inline unsigned kernel_bank(const struct kernel *kernel)
{
	return kernel->control->epoch & 1;
}

static inline struct cpu_bank *kernel_counts(const struct kernel *kernel, int cpu, unsigned bank)
{
	return &kernel->banks[(size_t)cpu * 2 + bank];
}
