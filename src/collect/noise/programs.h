/* The BPF object that times what takes each CPU, and its tables as we see them. */
#pragma once

#include "collect/bpf/object.h"

#include "bpf/noise/noise.h"

struct noise_programs {
	struct noise_bpf *skeleton;
	struct object *object;
	struct noise_limits limits;

	/* The programs' own memory. Tags are by slot, as a table's sets lie side by side. */
	struct noise_cpu *cpus;
	const struct victim *victims;
	struct noise_bank *banks;
	__u64 *tags;
	struct source_row *rows;
	const struct raw_disturbance *disturbances;
};

extern const struct object_hook noise_hooks[];

/* Returns an errno. Its object must be closed also after a failure. */
int noise_programs_load(struct noise_programs *programs, struct kernel *kernel);
int noise_programs_start(struct noise_programs *programs); /* returns an errno */
void noise_programs_follow(const struct noise_programs *programs, struct subject subject);
