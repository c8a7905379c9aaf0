/*
 * Takes the kernel's records of stacks as they come, names them, and sums them for their uses: a
 * frame's stacks, a COMMAND's functions, and the functions of the subject whose details are open.
 */
#pragma once

#include "collect/stacks/kept_stacks.h"
#include "collect/stacks/late_names.h"
#include "collect/stacks/dumps.h"
#include "model/groups.h"

struct profiler {
	struct unwinder unwinder; /* its reach is REACH_NONE while all this is closed */
	struct code_files files;
	struct namer namer;
	unsigned buffer;    /* that the programs are writing to */
	count_list waiting; /* records whose files are still being read */
	struct dumps dumps;
	struct late_names late;
	struct map unnamed; /* a COMMAND's weights in code that its JIT may still name, by frames */
	uint64_t next_drain;

	struct frame_sum frame;	  /* the running frame's `stacks` and `functions` */
	struct frame_sum subject; /* its `functions`, since the subject was chosen */
	/* For a group, all tasks' functions wait here, as stacks of one call, until a frame tells
	 * who belongs. */
	struct frame_sum unsorted;
	bool of_group;
	struct kept_stacks kept;
	struct kept_stacks of_pages; /* apart, as another instrument knows which are still needed */
	bool is_borrowed;	     /* the waits need its tables, whatever the settings say */
	struct unwinder_tally tally; /* of the running frame */
};

/* Loads it anew unless it has just that reach. After a failure it is closed. */
bool profiler_reach(struct profiler *profiler, struct kernel *kernel, enum unwinder_reach reach,
		    struct error *error);
void profiler_free(struct profiler *profiler);
/*
 * Waits a moment for the files that nearly every process has, and for `program` unless it is NULL.
 */
void profiler_warm_up(struct profiler *profiler, const char *program);

/* Does what is due, and returns when it next wants to be called. */
uint64_t profiler_step(struct profiler *profiler);
/* Before a flip: returns the buffer for the next bank. */
unsigned profiler_next_buffer(const struct profiler *profiler);
/*
 * After it: every stack of the quiet bank goes into `frame`. At the last, names are waited for, for
 * up to `patience_ns`, which is 0 for any other.
 */
void profiler_end_frame(struct profiler *profiler, uint64_t patience_ns);
/* Keeps a stack that no taker has seen, of which there are only the kernel's frames, up to a 0. */
void profiler_keep_kernel_stack(struct profiler *profiler, uint64_t id, const __u64 *frames,
				size_t most);
/* Moves what belongs to the group from `unsorted` to `subject`, and forgets the rest. */
void profiler_sort_out(struct profiler *profiler, const struct members *members);
/* Once the kernel has been told to gather for nobody. */
void profiler_forget_subject(struct profiler *profiler);
