/*
 * How a sample gets from samples.bpf.c to stacks.bpf.c, which is loaded only when it is needed: by
 * a tail call, with the bank still held. So a stack is in the same frame as its sample.
 */
#pragma once

#include "shared.bpf.h"

/* One for each type of program, as a tail call cannot change that. */
#define TAKER(name)                                    \
	struct {                                       \
		__uint(type, BPF_MAP_TYPE_PROG_ARRAY); \
		__uint(max_entries, 1);                \
		__uint(key_size, sizeof(__u32));       \
		__uint(value_size, sizeof(__u32));     \
	} name SEC(".maps")

TAKER(perf_taker);
TAKER(tick_taker);

/* What a period has beyond whole units goes to the next sample, so that none of it is lost. */
static __always_inline __u64 count_of_sample(const struct scope *scope)
{
	__u64 unit = scope->settings->stack_unit_ns;
	__u64 ns = scope->state->uncounted_ns + scope->state->period_ns;

	if (!unit)
		return 1;
	scope->state->uncounted_ns = ns % unit;
	return ns / unit;
}

/* It returns only if nobody takes the sample. A taker leaves the scope in the caller's place. */
static __always_inline void hand_over(void *ctx, const struct scope *scope, bool tick, __u32 class)
{
	if (class >= SAMPLE_IDLE || (!scope->settings->sample_uses && !scope->control->has_subject))
		return;
	scope->state->handed[tick] = (struct handover){ scope->bank, class != SAMPLE_USER,
							tick ? 1 : count_of_sample(scope) };
	/* With an index that it could foresee, the kernel would patch its code at each change. */
	bpf_tail_call(ctx, tick ? (void *)&tick_taker : (void *)&perf_taker, scope->control->zero);
}
