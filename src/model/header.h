/* What holds for a whole run: the machine, and what can be measured on it. */
#pragma once

#include "model/samples.h"

#define FORMAT 1 /* of JSON Lines */

/* What a kernel may or may not give, with its name in JSON and --check. */
#define FEATURES(FEATURE)                       \
	FEATURE(EXITS, "exits")                 \
	FEATURE(IPI_RAISE, "ipi_raise")         \
	FEATURE(IPI_ENTRY, "ipi_entry")         \
	FEATURE(IPI_FUNCTION, "ipi_function")   \
	FEATURE(IPI_AVOIDED, "ipi_avoided")     \
	FEATURE(STREAM, "stream")               \
	FEATURE(PROC_STAT, "proc_stat")         \
	FEATURE(PERF_RINGS, "perf_rings")       \
	FEATURE(FTRACE_RINGS, "ftrace_rings")   \
	FEATURE(BPF_RINGS, "bpf_rings")         \
	FEATURE(BPF_DROPS, "bpf_drops")         \
	FEATURE(FUNC_SPANS, "func_spans")       \
	FEATURE(USER_SPANS, "user_spans")       \
	FEATURE(STACKS, "stacks")               \
	FEATURE(USER_STACKS, "user_stacks")     \
	FEATURE(RUN_DELAY, "run_delay")         \
	FEATURE(WAITS, "waits")                 \
	FEATURE(NOISE, "noise")                 \
	FEATURE(NOISE_NMI, "noise_nmi")         \
	FEATURE(DISK_IO, "disk_io")             \
	FEATURE(FILES, "files")                 \
	FEATURE(CONNECTIONS, "connections")     \
	FEATURE(MEMORY_STALLS, "memory_stalls") \
	FEATURE(MEMORY_STACKS, "memory_stacks") \
	FEATURE(PRESSURE, "pressure")

/* The sources are features too, and come first, under their own numbers. */
#define FEATURE_ID(id, name) FEATURE_##id,
enum { FEATURE_LAST_SOURCE = SOURCE_NONE - 1, FEATURES(FEATURE_ID) FEATURE_COUNT };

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
