#include "collect/noise/names.h"

#include <assert.h>

#include "collect/symbols/kernel_symbols.h"

static_assert(SAME(NOISE_OF_IRQ, NOISE_IRQ) && SAME(NOISE_OF_TIMER, NOISE_TIMER) &&
		      SAME(NOISE_OF_IPI, NOISE_IPI) && SAME(NOISE_OF_NMI, NOISE_NMI) &&
		      SAME(NOISE_OF_SOFTIRQ, NOISE_SOFTIRQ) && SAME(NOISE_OF_WORK, NOISE_WORK) &&
		      SAME(NOISE_OF_TASK, NOISE_TASK),
	      "kinds");

/* As in /proc/softirqs. */
static const char *const softirq_names[] = { "HI",	 "TIMER",   "NET_TX", "NET_RX",	 "BLOCK",
					     "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU" };

/* The vectors of x86 that are neither a device's, nor the timer's, nor an IPI's. */
static const char *vector_name(uint32_t vector)
{
	switch (vector) {
	case 0xf4:
		return "deferred error";
	case 0xf7:
		return "platform";
	case 0xf9:
		return "machine check threshold";
	case 0xfa:
		return "thermal event";
	case 0xfe:
		return "APIC error";
	default:
		return "spurious";
	}
}

/* 0 is a task that our PID namespace does not have. */
static int id_of(int id)
{
	return id > 0 ? id : NONE;
}

static const char *name_of(struct kernel *kernel, const struct noise_source *noise_source,
			   struct arena *arena)
{
	if (noise_source->kind == NOISE_OF_IRQ && noise_source->number >= VECTOR_BASE)
		return vector_name(noise_source->number - VECTOR_BASE);
	if (noise_source->kind == NOISE_OF_IRQ || noise_source->kind == NOISE_OF_TASK)
		return arena_printf(arena, "%.*s",
				    noise_source->kind == NOISE_OF_TASK
					    ? COMM_SIZE - 1
					    : (int)sizeof(noise_source->name),
				    (const char *)noise_source->name);
	if (noise_source->kind == NOISE_OF_SOFTIRQ)
		return noise_source->number < COUNT_OF(softirq_names)
			       ? softirq_names[noise_source->number]
			       : arena_printf(arena, "softirq %u", noise_source->number);
	if (!noise_source->function)
		return noise_source->kind == NOISE_OF_IPI
			       ? reason_names[noise_source->number % REASON_COUNT]
			       : "(no timer due)";
	if (noise_source->function == TLB_SHOOTDOWN)
		return "flush_tlb_func";

	const char *function = kernel_symbol(kernel, noise_source->function, false);

	return function ? arena_strdup(arena, function) : "(no name)";
}

struct noise_cause names_of_source(struct kernel *kernel, const struct noise_source *noise_source,
				   int pid, int tid, struct arena *arena)
{
	struct noise_cause cause =
		NOISE_CAUSE(noise_source->kind % NOISE_KINDS, name_of(kernel, noise_source, arena));

	cause.own = noise_source->own;
	if (noise_source->kind == NOISE_OF_IRQ && noise_source->number < VECTOR_BASE)
		cause.irq = (int)noise_source->number;
	if (noise_source->kind == NOISE_OF_IPI)
		cause.reason = (int)(noise_source->number % REASON_COUNT);
	if (noise_source->kind == NOISE_OF_TASK) {
		cause.pid = id_of(pid);
		cause.tid = id_of(tid);
	}
	return cause;
}

struct thread names_of_sufferer(const struct sufferer *sufferer)
{
	struct thread thread = { id_of(sufferer->pid), id_of(sufferer->tid) };

	memcpy(thread.comm, sufferer->comm, COMM_SIZE - 1);
	return thread;
}
