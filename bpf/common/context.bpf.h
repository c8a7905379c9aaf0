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

/* Where there are more sources than rows, the one that has taken least is in the sum alone. */
__noinline int note_interruption(__u64 source, __u64 took, __u64 now, __u32 is_soft)
{
	struct cpu_state *state = this_cpu();

	if (!state)
		return 0;

	struct interruption *rows = state->call.interruptions + (is_soft ? INTERRUPTIONS : 0),
			    *row = rows;

	add(state->call.interrupted_ns, took);
	state->call.last_interrupt_ns = now;
	for (int i = 0; i < INTERRUPTIONS; i++) {
		if (rows[i].source == source && rows[i].first_ns >= state->call.began_ns) {
			rows[i].count++;
			rows[i].ns += took;
			return 0;
		}
		if (rows[i].first_ns < state->call.began_ns
			    ? rows[i].first_ns < row->first_ns
			    : row->first_ns >= state->call.began_ns && rows[i].ns < row->ns)
			row = &rows[i];
	}
	*row = (struct interruption){ source, now - took, 1, took };
	return 0;
}

static __always_inline void softirq_enter(struct cpu_state *state, __u32 number)
{
	state->softirq = number;
	state->softirq_task = bpf_get_current_task();
	if (!state->call.began_ns)
		return;
	state->call.irqs_before_softirq_ns = state->irq_time.busy_ns;
	state->call.softirq_since_ns = bpf_ktime_get_ns();
}

/* Softirqs are timed only within a call that is explained. Hard interrupts in one are not its. */
static __always_inline void softirq_leave(struct cpu_state *state)
{
	__u64 since = state->call.softirq_since_ns;

	state->softirq_task = 0;
	if (!since)
		return;
	state->call.softirq_since_ns = 0;

	__u64 now = bpf_ktime_get_ns();

	since += state->irq_time.busy_ns - state->call.irqs_before_softirq_ns;
	if (now > since)
		note_interruption(SOURCE_OF_SOFTIRQ + state->softirq, now - since, now, true);
}

/* An IPI of arm64 ends twice, as that and as a handler, and counts the first time. */
static __always_inline void irq_leave_at(struct cpu_state *state, __u64 now, __u64 source)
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
	if (state->call.began_ns && took)
		note_interruption(source, took, now, false);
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
		irq_leave_at(state, bpf_ktime_get_ns(), state->irq_action ?: SOURCE_OF_TIMER);
}

/* By their numbers. Those of both kinds of timer go by one name with the timer's interrupt. */
static const char softirq_names[][24] = {
	"HI softirq",	    "timer",	       "NET_TX softirq", "NET_RX softirq", "BLOCK softirq",
	"IRQ_POLL softirq", "TASKLET softirq", "SCHED softirq",	 "timer",	   "RCU softirq",
};

/* `name` must be zeroed. */
static __always_inline void name_source(__u64 source, void *name, __u32 size)
{
	__u64 softirq = source - SOURCE_OF_SOFTIRQ;

	barrier_var(softirq);
	if (source == SOURCE_OF_TIMER)
		__builtin_memcpy(name, "timer", 5);
	else if (source == SOURCE_OF_IPI)
		__builtin_memcpy(name, "IPI", 3);
	else if (softirq < sizeof(softirq_names) / 24)
		bpf_probe_read_kernel_str(name, size, softirq_names[softirq]);
	else
		bpf_probe_read_kernel_str(name, size,
					  BPF_CORE_READ((struct irqaction *)source, name));
}

/* Of the interrupt that the CPU is in. An idle CPU that polls does an IPI's work without one. */
static __always_inline void name_interrupt(const struct cpu_state *state, void *name, __u32 size)
{
	name_source(state->in_timer			  ? SOURCE_OF_TIMER
		    : state->irq_action			  ? state->irq_action
		    : !state->in_irq && in_softirq(state) ? SOURCE_OF_SOFTIRQ + state->softirq
							  : SOURCE_OF_IPI,
		    name, size);
}
