/* What samples.bpf.c shares with the collector, beyond shared.h. */
#pragma once

#define SYMBOL_MAX 640 /* the kernel's longest name, with an offset and a module */

/* In place of an id, the task iterator can be asked for one of these. */
enum { ASK_EVERY_THREAD = -1, ASK_EVERY_PROCESS = -2, ASK_RUNNING_TICKLESS = -3 };

/* What the task iterator writes for each thread. */
struct described_task {
	struct task_key key;
	__u64 address;
	__u64 uncharged_ns; /* only for ASK_RUNNING_TICKLESS: run time that no row has yet */
	__u64 row[sizeof(struct task_row) / 8];
};

#define OWNER_SETS 64	     /* of the table of processes that own a perf event */
#define REMOVED_CGROUPS 2048 /* the latest are kept, since nothing else can name them any more */

struct removed_cgroup {
	__u64 id, parent_id;
	char name[256];
};
