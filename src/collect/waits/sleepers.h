/*
 * Threads that were blocked before any hook could see them go: which lock each waits for, and its
 * user frames. Both are in the thread's own memory, which an inquiry reads.
 */
#pragma once

#include "collect/stacks/profiler.h"
#include "collect/threads/inquiries.h"
#include "collect/waits/programs.h"

/* Zeroed, it has looked at none. */
struct sleepers {
	uint32_t *asked_lock, *asked_stack; /* by slot: the thread's switches then, plus 1 */
	struct object *object;		    /* NULL until a stack is first asked for */
	const struct bpf_program *program;
	const struct sleeper_look *look;
};

void sleepers_open(struct sleepers *sleepers, const struct wait_programs *programs);
/* Lets go of the unwinder's tables, and will ask for each stack again. */
void sleepers_forget_stacks(struct sleepers *sleepers, const struct wait_programs *programs);
void sleepers_close(struct sleepers *sleepers);

/* Each does nothing for a thread that has no need of it, or has been asked about in this wait. */
void sleepers_ask_lock(struct sleepers *sleepers, const struct wait_programs *programs,
		       uint32_t slot, struct inquiries *inquiries);
void sleepers_ask_stack(struct sleepers *sleepers, const struct wait_programs *programs,
			uint32_t slot, struct profiler *profiler, struct inquiries *inquiries);
/* Takes the answer to either. `profiler` may be NULL. */
void sleepers_take(const struct sleepers *sleepers, const struct wait_programs *programs,
		   struct profiler *profiler, const struct inquiry *answer);
