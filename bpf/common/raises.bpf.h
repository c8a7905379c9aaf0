/* The reason of an IPI that is being raised. */
#pragma once

#include "bpf/common/shared.bpf.h"

static __always_inline __u32 reason_of_callback(__u32 target, __u64 callback)
{
	if (!callback)
		return IPI_RESCHED;
	return target == bpf_get_smp_processor_id() ? IPI_IRQ_WORK : IPI_CALL;
}

/* The labels of /proc/interrupts. The rest begin with "CPU" or "KGDB". */
static __always_inline __u32 reason_of_label(__u64 label)
{
	char initial = 0;

	bpf_probe_read_kernel(&initial, 1, (void *)label);
	switch (initial) {
	case 'R':
		return IPI_RESCHED;
	case 'F':
		return IPI_CALL;
	case 'I':
		return IPI_IRQ_WORK;
	case 'T':
		return IPI_TIMER;
	default:
		return IPI_OTHER;
	}
}
