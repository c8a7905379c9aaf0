/* From the kernel's record of a stack to its functions. */
#pragma once

#include "collect/runtimes/python_code.h"
#include "collect/stacks/files.h"
#include "collect/stacks/kernel_frames.h"
#include "model/sum.h"

/* A frame that was put into a sum before it had its final name. */
struct pending_frame {
	uint64_t id, frame;
	bool is_owed; /* a frame of data has had it, and none has had its late name since */
};

/* It has 52 bits, which any reader of JSON can hold. */
static inline uint64_t pending_id(uint64_t hash)
{
	return slot_mix(hash, 0) >> 12 | 1;
}

struct namer {
	struct code_files *files;
	struct kernel_frames kernel;
	struct python_codes python;
	struct map pending; /* by their ids */
	/* Of frames in the sums that stacks are being added to: each has some of `functions`. */
	struct map places;
	int_list functions;
	char text[PATH_NAME_MAX + 32];
};

struct namer namer_make(struct kernel *kernel, struct code_files *files);
void namer_free(struct namer *namer);
/* Call it before each batch of records, as the sum and the files may have changed. */
void namer_begin(struct namer *namer);

/* Its calls are added to the sum, but it is not counted there. */
struct stack namer_stack(struct namer *namer, const struct stack_record *record, int cpu,
			 struct frame_sum *sum);
/* Adds the functions of one user frame to the sum, as a stack of their own, and returns its call.
 */
int namer_frame(struct namer *namer, uint64_t frame, struct frame_sum *sum);
/* The function that was running; and that of one user frame. Each is good until the next call. */
struct function namer_leaf(struct namer *namer, const struct stack_record *record);
struct function namer_innermost(struct namer *namer, uint64_t frame);
