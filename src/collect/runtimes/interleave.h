/* Puts the frames of a script among the native frames of the interpreter that runs them. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>
#include <stdint.h>

#include "bpf/common/slots.h"
#include "bpf/unwind/stacks.h"

enum native_role {
	NATIVE_OTHER,
	NATIVE_START,	    /* of a file in which processes and threads begin */
	NATIVE_INTERPRETER, /* of the interpreter's own file */
	NATIVE_LOOP,	    /* which is running some of the script's frames */
};

struct placed_frame {
	uint16_t place; /* among the record's user frames, or its runtime frames */
	bool is_scripted, is_plumbing;
};

/*
 * `roles` has one for each user frame of the record. Fills `order` with all of both kinds, the
 * innermost first, and returns the outcome of the stack as a whole.
 */
int interleave(const struct stack_record *record, const uint8_t *roles, const __u64 *scripted,
	       struct placed_frame *order);
