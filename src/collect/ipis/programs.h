/* The BPF object that counts IPIs. Which hooks it has differs by architecture and by kernel. */
#pragma once

#include "collect/bpf/kernel.h"

#include "bpf/ipis/ipi.h"

#include "ipi.skel.h"

struct ipi_programs {
	struct ipi_bpf *skeleton; /* NULL if it could not be loaded */
	struct sender_cache_slot *sender_cache_slots;
	struct raw_hist *handler_hists;
	struct isolated_hit *isolated_log;
};

/* Loads and attaches what works, and sets the features. It fails only for want of descriptors. */
bool ipi_programs_load(struct ipi_programs *programs, struct kernel *kernel, struct error *error);
/* Each hook that is attached later patches the kernel by IPIs, which these would then meet. */
void ipi_programs_attach(const struct ipi_programs *programs, struct kernel *kernel);
