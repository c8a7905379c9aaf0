/* Settings, as the sets of CPUs and the flags that the programs go by. */
#pragma once

#include "collect/bpf/kernel.h"

/* What to measure. Its lists are parsed, and its strings are in `arena`. */
struct plan {
	struct settings settings;
	struct cpuset sampled, streamed, from, to;
	struct arena arena;
};

bool plan_make(struct plan *plan, const struct settings *settings, const struct machine *machine,
	       struct error *error);
/* Writes the plan into the bank that the next flip brings into use. */
void plan_arm(const struct plan *plan, struct kernel *kernel, int source);
