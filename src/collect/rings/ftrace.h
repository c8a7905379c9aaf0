/* The statistics of ftrace's buffers. No buffer is ever read from, changed or held. */
#pragma once

#include "base/cpuset.h"
#include "collect/rings/tracker.h"

struct rings_bpf;

/* Finds the main buffer in the kernel's memory, which a scan starts from. */
bool ftrace_find(struct rings_bpf *programs, int tracefs);
void ftrace_scan(struct rings_bpf *programs, const struct cpuset *cpus,
		 struct ring_tracker *tracker);
