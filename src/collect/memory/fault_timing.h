/*
 * When faults are timed. To time the major ones takes a hook on every fault, so where memory is
 * gathered only for Why, that hook is on only while the machine has major faults.
 */
#pragma once

#include "collect/memory/stalls.h"

/* Zeroed, faults are timed. */
struct fault_timing {
	bool is_off;
	uint64_t major_faults; /* of the machine since its boot, as last read; or UNKNOWN */
	uint64_t since_look;
	uint64_t untimed; /* since the owner last took this */
	uint64_t next_look, needed_until;
};

/* Takes in the machine's count of major faults. */
void fault_timing_count(struct fault_timing *timing, uint64_t major_faults);
/* Turns the hook on or off, and returns when it next wants to be called. */
uint64_t fault_timing_step(struct fault_timing *timing, struct stalls *stalls,
			   const struct settings *settings);
