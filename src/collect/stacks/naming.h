/* From the kernel's record of a stack to its functions. */
#pragma once

#include "collect/stacks/files.h"
#include "model/sum.h"

struct namer {
	struct kernel *kernel;
	const struct code_files *files;
	struct map kernel_frames; /* by address */
	struct arena kernel_names;
	uint64_t kernel_names_expire;
	struct map places; /* of frames' functions in the sums that stacks are being added to */
	char text[EVENT_NAME_MAX + 32];
};

struct namer namer_make(struct kernel *kernel, const struct code_files *files);
void namer_free(struct namer *namer);
/* Call it before each batch of records, as the sum and the files may have changed. */
void namer_begin(struct namer *namer);

/* Its calls are added to the sum, but it is not counted there. */
struct stack namer_stack(struct namer *namer, const struct stack_record *record, int cpu,
			 struct frame_sum *sum);
/* The function that was running. It is good until the next call. */
struct function namer_leaf(struct namer *namer, const struct stack_record *record);

static inline uint32_t frame_slot(uint64_t frame)
{
	return (uint32_t)(frame >> FRAME_OFFSET_BITS);
}
