/* From the programs' owner of a row to the model's process. */
#pragma once

#include "collect/bpf/kernel.h"

#include "bpf/common/owner.h"

/* The programs write 0 for a pid that our namespace cannot see. */
static inline struct process process_of(const struct owner *owner)
{
	struct process process = { owner->pid > 0 ? owner->pid : NONE,
				   .followed = owner->followed };

	memcpy(process.comm, owner->comm, COMM_SIZE - 1);
	return process;
}
