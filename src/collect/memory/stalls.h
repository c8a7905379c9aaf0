/* The BPF object that times reclaim, compaction and major faults, and notes the kills. */
#pragma once

#include "collect/bpf/object.h"
#include "collect/instrument.h"

#include "bpf/memory/stalls.h"

struct stalls {
	struct stalls_bpf *skeleton;
	struct object *object;
	uint64_t kills_taken;
	LIST(int) fault_events; /* perf's, which their links own */

	/* The programs' own memory. */
	__u64 *tags, *cgroup_tags;
	struct stalling_thread *threads;
	struct stall_row *rows;
	struct path_names *cgroups;
	struct kill *kills;
};

extern const struct object_hook stall_hooks[];

/* These two return an errno. stalls_close() is due also after a failure. */
int stalls_load(struct stalls *stalls, struct kernel *kernel);
int stalls_start(struct stalls *stalls, struct kernel *kernel);
void stalls_time_faults(struct stalls *stalls, bool on); /* they are timed from the start */
void stalls_read(struct stalls *stalls, struct reading *reading);
void stalls_close(struct stalls *stalls);
