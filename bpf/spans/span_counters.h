/* The change in a perf counter, in 64 bits throughout. Failure is never a value. */
#pragma once

struct counter_reading {
	__u64 value, enabled, running;
};

enum { CHANGE_UNMEASURED, CHANGE_EXACT, CHANGE_SCALED };

static inline int counter_change(const struct counter_reading *before,
				 const struct counter_reading *after, __u64 *change)
{
	__u64 value = after->value - before->value;
	__u64 enabled = after->enabled - before->enabled,
	      running = after->running - before->running;

	/* A wrap through 2^64 is a small step forward. A step back is a counter that was reset. */
	if ((value | enabled | running) >> 63 || !running)
		return CHANGE_UNMEASURED;
	*change = value;
	if (running >= enabled)
		return CHANGE_EXACT;

	/* value * enabled / running, with no product beyond 64 bits. */
	for (int shift = 16; shift; shift /= 2) {
		if (enabled >> 31 >> shift) {
			enabled >>= shift;
			running >>= shift;
		}
	}
	if (!running || value / running >= (1ULL << 63) / enabled)
		return CHANGE_UNMEASURED;
	*change = value / running * enabled + value % running * enabled / running;
	return CHANGE_SCALED;
}
