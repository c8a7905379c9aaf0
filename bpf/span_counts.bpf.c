/*
 * A count of every task's hits. It touches no type of the kernel's, so libbpf loads it without
 * reading the kernel's BTF, which is most of the time that spans.bpf.c takes.
 */
#include "shared.bpf.h"
#include "no_locks.bpf.h"

static __always_inline bool passes_filters(void)
{
	return true;
}

#include "span_hits.bpf.h"
