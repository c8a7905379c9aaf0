/* What the hooks take from a CPU: their programs' time by bpf/common/meter.bpf.h, and the way to
 * them. */
#pragma once

#include "collect/bpf/kernel.h"

/* The kernel's way from a tracepoint to a program and back, in nanoseconds; 0 if it does not show.
 */
double hook_cost_measure_way(const struct kernel *kernel);
/* In nanoseconds since the last call, on the CPU where it is most. */
double hook_cost_take(const struct kernel *kernel);
