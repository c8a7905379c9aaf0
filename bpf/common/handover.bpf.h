/*
 * How a sample gets from samples.bpf.c to stacks.bpf.c, which is loaded only when it is needed: by
 * a tail call, with the bank still held. So a stack is in the same frame as its sample.
 */
#pragma once

#include "bpf/common/shared.bpf.h"

/* One for each type of program, as a tail call cannot change that. */
TAIL_CALL_SLOT(perf_unwinder);
TAIL_CALL_SLOT(tick_unwinder);

/* What a period has beyond whole units goes to the next sample, so that none of it is lost. */
static __always_inline void weigh_in_units(struct cpu_state *state, struct handover *handed,
					   __u64 unit)
{
	__u64 ns = state->uncounted_ns + handed->ns;

	state->uncounted_ns = ns % unit;
	handed->count = ns / unit;
	handed->ns = handed->count * unit;
}

/* `ns` is the time that the sample stands for. One whose stack nobody wants gets a count of 0. */
static __always_inline void prepare_handover(const struct scope *scope, bool tick, __u32 class,
					     __u64 ns)
{
	struct handover *handed = &scope->state->handed[tick];
	__u64 unit = scope->settings->stack_unit_ns;

	handed->count = 0;
	if (class >= SAMPLE_IDLE || (!scope->settings->sample_uses && !scope->control->has_subject))
		return;
	*handed = (struct handover){ scope->bank, class != SAMPLE_USER, 1, ns };
	if (unit && !tick)
		weigh_in_units(scope->state, handed, unit);
}

/* It returns only if nobody takes the sample. An unwinder leaves the scope in the caller's place.
 */
static __always_inline void hand_over(void *ctx, const struct scope *scope, bool tick)
{
	if (scope->state->handed[tick].count)
		tail_call(ctx, tick ? (void *)&tick_unwinder : (void *)&perf_unwinder,
			  scope->control);
}
