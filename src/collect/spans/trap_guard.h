/* The guard on a span's uprobes: they may take a quarter of a CPU, after a burst. */
#pragma once

#include "collect/sites/site_plan.h"
#include "model/values.h"

#define TRAPS_SHARE 4
#define TRAPS_BURST_NS 500000000

struct trap_account {
	uint64_t hits, ns; /* as last seen */
	uint64_t debt_ns;
};

struct trap_guard {
	LIST(struct trap_account) cpus;
	uint64_t looked_ns;
};

void trap_guard_open(struct trap_guard *guard, int cpus, uint64_t now);
void trap_guard_close(struct trap_guard *guard);
/* `costs` are by CPU. True, with the cause, if the probes must go. */
bool trap_guard_objects(struct trap_guard *guard, const struct trap_costs *costs, uint64_t now,
			struct sentence *cause);
