/*
 * The one account of what a CPU is in: a task, a softirq or a hard interrupt, and which. The hooks
 * that are always on keep it, and every object reads it. No timer can sample a handler, so its time
 * is measured here too, from the hooks at its two ends. Hard interrupts do not nest.
 */
#pragma once

#include "bpf/common/shared.bpf.h"

/* The owner is kept, not a flag, because PREEMPT_RT lets other tasks preempt a softirq. */
static __always_inline bool in_softirq(const struct cpu_state *state)
{
	return state->softirq_task && state->softirq_task == bpf_get_current_task();
}

/* If so, the task that happens to be running has no part in what the CPU does. */
static __always_inline bool in_interrupt(const struct cpu_state *state)
{
	return state->in_irq || in_softirq(state);
}

static __always_inline void irq_enter_at(struct cpu_state *state, __u64 now)
{
	state->in_irq = true;
	state->irq_since_ns = now;
}

/* Also at each task switch, in case the end of an interrupt has been missed. */
static __always_inline void irq_forget(struct cpu_state *state)
{
	state->in_irq = state->in_timer = state->timer_is_irq = false;
	state->irq_since_ns = state->irq_action = 0;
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

/* `action` is the address of its handler's struct irqaction, or 0 for a vector with none. */
static __always_inline void irq_enter(struct cpu_state *state, __u64 action)
{
	if (!state)
		return;
	irq_enter_at(state, bpf_ktime_get_ns());
	state->irq_action = action;
}

static __always_inline void irq_leave(struct cpu_state *state)
{
	if (state)
		irq_leave_at(state, bpf_ktime_get_ns());
}

/* By their numbers. Those of both kinds of timer go by one name with the timer's interrupt. */
static const char softirq_names[][24] = {
	"HI softirq",	    "timer",	       "NET_TX softirq", "NET_RX softirq", "BLOCK softirq",
	"IRQ_POLL softirq", "TASKLET softirq", "SCHED softirq",	 "timer",	   "RCU softirq",
};

/* Of the interrupt that the CPU is in. `name` must be zeroed. */
static __always_inline void name_interrupt(const struct cpu_state *state, void *name, __u32 size)
{
	struct irqaction *action = (void *)state->irq_action;
	__u64 softirq = state->softirq;

	barrier_var(softirq);
	if (state->in_timer)
		__builtin_memcpy(name, "timer", 5);
	else if (action)
		bpf_probe_read_kernel_str(name, size, BPF_CORE_READ(action, name));
	else if (!state->in_irq && in_softirq(state) && softirq < sizeof(softirq_names) / 24)
		bpf_probe_read_kernel_str(name, size, softirq_names[softirq]);
	else /* an idle CPU that polls does an IPI's work without one */
		__builtin_memcpy(name, "IPI", 3);
}
