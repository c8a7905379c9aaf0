/*
 * A count of every task's hits. It touches no type of the kernel's, so libbpf loads it without
 * reading the kernel's BTF, which is most of the time that spans.bpf.c takes.
 */
#define COUNTS_EVERY_TASK
#include "bpf/common/shared.bpf.h"
#include "bpf/common/no_locks.bpf.h"
#include "bpf/spans/span_hits.bpf.h"
