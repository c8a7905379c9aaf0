/*
 * A count of every task's hits. It touches no type of the kernel's, so libbpf loads it without
 * reading the kernel's BTF, which is most of the time that spans.bpf.c takes.
 */
#include "bpf/common/shared.bpf.h"
#include "bpf/common/no_locks.bpf.h"

static __always_inline bool passes_filters(void)
{
	return true;
}

#include "bpf/spans/span_hits.bpf.h"
