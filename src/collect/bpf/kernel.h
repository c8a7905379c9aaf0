/* The loaded BPF programs, and the memory shared with them. */
#pragma once

#include "base/map.h"
#include "collect/bpf/loader.h"
#include "collect/machine.h"
#include "collect/symbols/modules.h"
#include "model/filter.h"

#include "bpf/shared.h"
#include "bpf/buckets.h"
#include "bpf/ipi.h"
#include "bpf/samples.h"
#include "bpf/slots.h"

struct kernel_config {
	int max_tasks; /* 0 to size the table by the number of CPUs */
	bool tagging, verbose;
	const struct task_filter *filter;
};

struct kernel {
	struct machine machine;
	struct loader loader;
	struct constants constants;
	struct samples_bpf *samples;
	struct ipi_bpf *ipi; /* NULL if it could not be loaded */
	struct feature features[FEATURE_COUNT];
	struct arena arena;
	struct map symbols; /* by address */
	struct modules modules;
	int tracefs; /* -1 if it cannot be read, and then `no_tracefs` says why */
	struct error no_tracefs;
	bool rcu_unlock_can_loop; /* see hazards.c */

	/* Of the frame that is being read. */
	uint64_t unread;      /* programs that outlasted the flip, and tables that failed to read */
	struct error trouble; /* for its notice */

	struct control *control;
	struct cpu_state *states;
	struct cpu_bank *banks;
	struct raw_hist *handler_hists;
	struct isolated_hit *isolated_log;
	struct slot_set *perf_owners;
	const struct removed_cgroup *removed_cgroups;
};

bool kernel_open(struct kernel *kernel, const struct kernel_config *config, struct error *error);
/* After kernel_open(), which has made the shared maps: loads the rest, and sets the features. */
bool kernel_attach(struct kernel *kernel, struct error *error);
void kernel_close(struct kernel *kernel);

/* Gives a further object, before it is loaded, the maps that all objects share. */
void kernel_share(const struct kernel *kernel, struct bpf_object *object);
void kernel_set_feature(struct kernel *kernel, int feature, int state, const char *why);

static inline bool kernel_has(const struct kernel *kernel, int feature)
{
	return kernel->features[feature].state == FEATURE_ON;
}

static inline unsigned kernel_bank(const struct kernel *kernel)
{
	return kernel->control->epoch & 1;
}

static inline struct cpu_bank *kernel_counts(const struct kernel *kernel, int cpu, unsigned bank)
{
	return &kernel->banks[(size_t)cpu * 2 + bank];
}

/* A map of either object, by name; a banked one if `bank` is not NONE. -1 if there is none. */
int kernel_map(const struct kernel *kernel, const char *name, int bank);
struct bpf_program *kernel_sample_program(const struct kernel *kernel);
/* A sample program that only counts its runs, in `samples`. */
struct bpf_program *kernel_trial_program(const struct kernel *kernel, const __u64 **samples);

typedef void task_visitor(void *context, const struct described_task *task);

/* Visits each thread of a process, or one thread. Returns how many there were. */
int kernel_describe(struct kernel *kernel, int pid, task_visitor *visit, void *context);
/* "name+0x1c [module]", or with no offset; NULL for an address with no name. Copy it to keep it. */
const char *kernel_symbol(struct kernel *kernel, uint64_t address, bool offset);
