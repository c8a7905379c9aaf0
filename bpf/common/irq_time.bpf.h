/*
 * Whether a CPU is in a hard interrupt, and for how long it has been. No timer can sample a
 * handler, so its time is measured from the hooks at its two ends. Hard interrupts do not nest.
 */
#pragma once

#include "bpf/common/shared.bpf.h"

static __always_inline void irq_enter_at(struct cpu_state *state, __u64 now)
{
	state->in_irq = true;
	state->irq_since_ns = now;
}

/* Also at each task switch, in case the end of an interrupt has been missed. */
static __always_inline void irq_forget(struct cpu_state *state)
{
	state->in_irq = state->timer_is_irq = false;
	state->irq_since_ns = 0;
}

/* An IPI of arm64 ends twice, as that and as a handler, and counts the first time. */
static __always_inline void irq_leave_at(struct cpu_state *state, __u64 now)
{
	__u64 since = state->irq_since_ns, took = since && now > since ? now - since : 0;

	irq_forget(state);
	if (state->idle_since_ns) {
		state->irq_time.idle_ns += took;
		return;
	}
	state->irq_time.busy_ns += took;
	if (state->period_ns && took > state->period_ns)
		state->irq_time.unsampled_ns += took - state->period_ns;
}

static __always_inline void irq_enter(struct cpu_state *state)
{
	if (state)
		irq_enter_at(state, bpf_ktime_get_ns());
}

static __always_inline void irq_leave(struct cpu_state *state)
{
	if (state)
		irq_leave_at(state, bpf_ktime_get_ns());
}
