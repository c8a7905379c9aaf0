/* What holds for a whole run: the machine, and what can be measured on it. */
#pragma once

#include "model/samples.h"

#define FORMAT 1 /* of JSON Lines */

/* What a kernel may or may not give. The first are the sources, under their own numbers. */
enum {
	FEATURE_EXITS = SOURCE_NONE,
	FEATURE_IPI_RAISE,
	FEATURE_IPI_ENTRY,
	FEATURE_IPI_FUNCTION,
	FEATURE_IPI_AVOIDED,
	FEATURE_STREAM,
	FEATURE_PROC_STAT,
	FEATURE_PERF_RINGS,
	FEATURE_FTRACE_RINGS,
	FEATURE_BPF_RINGS,
	FEATURE_BPF_DROPS,
	FEATURE_FUNC_SPANS,
	FEATURE_STACKS,
	FEATURE_USER_STACKS,
	FEATURE_RUN_DELAY,
	FEATURE_WAITS,
	FEATURE_NOISE,
	FEATURE_NOISE_NMI,
	FEATURE_DISK_IO,
	FEATURE_COUNT
};

enum { FEATURE_ON, FEATURE_OFF, FEATURE_UNSUPPORTED, FEATURE_DENIED, FEATURE_STATES };

struct feature {
	int state;
	const char *why;
};

struct cpu_info {
	int cpu, socket;
	bool isolated, nohz_full;
};

struct header {
	int format;
	const char *version, *host, *kernel, *arch;
	int tick_hz;
	int64_t start; /* nanoseconds since 1970 */
	double start_monotonic;
	LIST(struct cpu_info) cpus;
	struct feature features[FEATURE_COUNT];
	int64_t moment; /* only in a snapshot: when its trigger fired, in nanoseconds since 1970 */
	const char *notice; /* what was asked for by default and could not be had */
};
