/* What procfs and sysfs say of the CPUs. */
#pragma once

#include <stdio.h>

#include "base/cpuset.h"
#include "model/frame.h"

struct machine {
	int cpu_limit;					    /* highest possible CPU, plus one */
	struct cpuset present, online, isolated, nohz_full; /* `isolated` includes `nohz_full` */
	uint64_t tick_ns;
	bool high_resolution, in_pid_namespace;
	bool foreign_proc_stat; /* something else is mounted over it, as lxcfs does */
};

bool machine_read(struct machine *machine, struct error *error);
void machine_refresh(struct machine *machine); /* after hotplug */
void machine_describe(const struct machine *machine, struct header *header, struct arena *arena);
/* Keeps this thread, and all that it starts, off isolated CPUs. */
void machine_avoid_isolated(const struct machine *machine);
/* `stats` has cpu_limit entries. A CPU with no line becomes unknown. Counts are since boot. */
struct system machine_read_stat(const struct machine *machine, struct proc_stat *stats);
struct system machine_parse_stat(const struct machine *machine, FILE *file,
				 struct proc_stat *stats);
long machine_threads(void); /* that exist now */
