/* Settings, as the sets of CPUs and the flags that the programs go by. */
#pragma once

#include "collect/bpf/kernel.h"

/* What to measure in one frame. Its lists are parsed, and its strings are in `arena`. */
struct plan {
	struct settings settings;
	struct source source;	/* at the rate that it really has */
	struct cpuset streamed; /* those of -C, or all: their events and spans count */
	struct cpuset sampled;	/* the same, but without the isolated ones unless -C names them */
	struct cpuset from, to;
	struct arena arena;
};

/* All but the source, which the caller sets. It fails for a CPU that the machine lacks. */
bool plan_make(struct plan *plan, const struct settings *settings, const struct machine *machine,
	       struct error *error);
/* Writes the plan into the bank that the next flip brings into use. */
void plan_arm(const struct plan *plan, struct kernel *kernel);
