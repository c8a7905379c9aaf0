#include "collect/noise/names.h"

#include <assert.h>

#include "collect/symbols/kernel_symbols.h"

static_assert(SAME(TAKER_IRQ, NOISE_IRQ) && SAME(TAKER_TIMER, NOISE_TIMER) &&
		      SAME(TAKER_IPI, NOISE_IPI) && SAME(TAKER_NMI, NOISE_NMI) &&
		      SAME(TAKER_SOFTIRQ, NOISE_SOFTIRQ) && SAME(TAKER_WORK, NOISE_WORK) &&
		      SAME(TAKER_TASK, NOISE_TASK),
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

static const char *name_of(struct kernel *kernel, const struct taker *taker, struct arena *arena)
{
	if (taker->kind == TAKER_IRQ && taker->number >= VECTOR_BASE)
		return vector_name(taker->number - VECTOR_BASE);
	if (taker->kind == TAKER_IRQ || taker->kind == TAKER_TASK)
		return arena_printf(arena, "%.*s",
				    taker->kind == TAKER_TASK ? COMM_SIZE - 1
							      : (int)sizeof(taker->name),
				    (const char *)taker->name);
	if (taker->kind == TAKER_SOFTIRQ)
		return taker->number < COUNT_OF(softirq_names)
			       ? softirq_names[taker->number]
			       : arena_printf(arena, "softirq %u", taker->number);
	if (!taker->function)
		return taker->kind == TAKER_IPI ? reason_names[taker->number % REASON_COUNT]
						: "(no timer due)";
	if (taker->function == TLB_SHOOTDOWN)
		return "flush_tlb_func";

	const char *function = kernel_symbol(kernel, taker->function, false);

	return function ? arena_strdup(arena, function) : "(no name)";
}

struct noise_cause names_of_taker(struct kernel *kernel, const struct taker *taker, int pid,
				  int tid, struct arena *arena)
{
	struct noise_cause cause =
		NOISE_CAUSE(taker->kind % NOISE_KINDS, name_of(kernel, taker, arena));

	cause.own = taker->own;
	if (taker->kind == TAKER_IRQ && taker->number < VECTOR_BASE)
		cause.irq = (int)taker->number;
	if (taker->kind == TAKER_IPI)
		cause.reason = (int)(taker->number % REASON_COUNT);
	if (taker->kind == TAKER_TASK) {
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
