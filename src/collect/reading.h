/* A bank that has gone quiet, on its way into a frame. */
#pragma once

#include "collect/bpf/banks.h"
#include "stats/shares.h"

struct reading {
	struct kernel *kernel;
	unsigned bank;
	uint64_t origin;     /* the header's start */
	uint64_t start, end; /* all on CLOCK_MONOTONIC */
	struct frame *frame;
	struct arena *arena;
	struct scale *scales; /* by CPU, once the CPU rows are read */
};
