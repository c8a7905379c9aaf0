/* What the hooks take from a CPU: their programs' time by bpf/common/meter.bpf.h, and the way to
 * them. */
#pragma once

#include "collect/bpf/kernel.h"

/*
 * Finds what a run takes beyond its metered time: the kernel's way from a tracepoint to a program
 * and back, less the reading of the clock that only a timed run makes. With a slow clock, such as
 * the HPET, that is below 0.
 */
void hook_cost_calibrate(struct kernel *kernel);
/* In nanoseconds since the last call, on the CPU where it is most. */
double hook_cost_take(struct kernel *kernel);
