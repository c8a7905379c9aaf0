/* The BPF object that times what takes each CPU, and its tables as we see them. */
#pragma once

#include "collect/bpf/kernel.h"

#include "bpf/noise/noise.h"

struct noise_programs {
	struct noise_bpf *skeleton;
	struct loader loader; /* of its own hooks and memory, which go when it does */
	struct noise_limits limits;
	bool avoids_irq_work; /* see collect/bpf/hazards.c */

	/* The programs' own memory. Tags are by slot, as a table's sets lie side by side. */
	struct noise_cpu *cpus;
	const struct victim *victims;
	struct noise_bank *banks;
	__u64 *tags;
	struct source_row *rows;
	const struct raw_disturbance *disturbances;
};

/* The first hook that they need and this kernel lacks, or NULL. It takes the kernel's BTF. */
const char *noise_programs_missing(const struct kernel *kernel);
/* Returns an errno. It must be closed also after a failure. */
int noise_programs_load(struct noise_programs *programs, const struct kernel *kernel);
int noise_programs_start(struct noise_programs *programs); /* returns an errno */
void noise_programs_follow(const struct noise_programs *programs, struct subject subject);
void noise_programs_close(struct noise_programs *programs);
