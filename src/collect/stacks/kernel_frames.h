/* The names of the kernel's frames, and which of a record's are our own doing. */
#pragma once

#include "collect/stacks/unwinder.h"

struct kernel_frame {
	struct function function;
	bool entry;   /* of an interrupt: the next frame is the code that it stopped */
	bool tracing; /* it only runs a BPF program */
	bool inner;   /* it is known to be no border with user mode, so it has a caller here */
};

struct kernel_frames {
	struct kernel *kernel;
	struct map by_address;
	struct arena names;
	uint64_t expires;
};

struct kernel_frames kernel_frames_make(struct kernel *kernel);
void kernel_frames_refresh(struct kernel_frames *frames); /* forgets them, if they are old */
void kernel_frames_free(struct kernel_frames *frames);

struct kernel_frame kernel_frames_name(struct kernel_frames *frames, uint64_t address);
int kernel_frames_first(struct kernel_frames *frames, const struct stack_record *record);
/* What to look up for the record's frame at that place. */
uint64_t kernel_frames_address(const struct stack_record *record, int place, bool after_entry);
