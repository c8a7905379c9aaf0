/* Times all that takes a CPU from its task: interrupts, softirqs, work items and other tasks. */
#include "bpf/common/arch.bpf.h"
#include "bpf/common/meter.bpf.h"
#include "bpf/common/no_locks.bpf.h"
#include "bpf/noise/noise_tasks.bpf.h"
#include "bpf/common/raises.bpf.h"

#define IRQF_SHARED 0x80
#define IRQF_PERCPU 0x400
#define TLB_REMOTE_SHOOTDOWN 1
/* What has lasted this long is counted at the next interrupt, so that it is in its own frame. */
#define OVERDUE_NS 1000000

__u32 attached; /* all hooks are. Until then, the end of an interrupt could be missed */

#define ON_OWN_CPU(section, name, action)                                                 \
	HOOK(section, name)                                                               \
	{                                                                                 \
		struct noise_cpu *cpu = element(&noise_cpus, bpf_get_smp_processor_id()); \
		if (cpu && attached)                                                      \
			action;                                                           \
	}

static __always_inline __u64 samples_so_far(void)
{
	const struct cpu_state *state = this_cpu();

	return state ? state->perf_samples + state->trials : 0;
}

static __always_inline void begin_interrupt(struct noise_cpu *cpu, __u16 kind, __u32 number)
{
	catch_up(cpu);

	__u64 now = advance(cpu);

	disturb(cpu, now, PENDING_WITHIN_NS);
	cpu->interrupt = (struct noise_source){ .kind = kind, .number = number };
	cpu->longest_ns = cpu->function = cpu->sharing = 0;
	open_level(&cpu->levels[LEVEL_INTERRUPT], 1, now);
}

static __always_inline void end_interrupt(struct noise_cpu *cpu)
{
	if (!cpu->levels[LEVEL_INTERRUPT].what)
		return;
	advance(cpu);
	count_level(cpu, LEVEL_INTERRUPT, true);
	if (!cpu->departed && cpu->levels[LEVEL_TASK].fresh_ns + cpu->levels[LEVEL_WORK].fresh_ns +
					      cpu->levels[LEVEL_SOFTIRQ].fresh_ns <
				      OVERDUE_NS)
		return;

	__u32 staying = still_waiting(cpu);

	count_level(cpu, LEVEL_SOFTIRQ, false);
	count_level(cpu, LEVEL_WORK, false);
	count_level(cpu, LEVEL_TASK, !staying);
	cpu->waiting = staying;
}

/* Timers and calls also run outside interrupts, and there they are a part of something else. */
static __always_inline void begin_function(struct noise_cpu *cpu, __u64 function)
{
	if (!cpu->levels[LEVEL_INTERRUPT].what || cpu->interrupt.kind == NOISE_OF_IRQ)
		return;
	cpu->function = function;
	cpu->samples = samples_so_far();
	cpu->function_began_ns = bpf_ktime_get_ns();
}

/* An interrupt goes by the function that ran longest in it. */
static __always_inline void end_function(struct noise_cpu *cpu)
{
	if (!cpu->levels[LEVEL_INTERRUPT].what || !cpu->function)
		return;

	__u64 took = bpf_ktime_get_ns() - cpu->function_began_ns;

	if (took >= cpu->longest_ns) {
		cpu->longest_ns = took;
		cpu->interrupt.function = cpu->function;
		cpu->interrupt.own = cpu->samples != samples_so_far();
	}
	cpu->function = 0;
}

ON_OWN_CPU("tp_btf/hrtimer_expire_entry", noise_timer,
	   begin_function(cpu, (__u64)((struct hrtimer *)ctx[0])->function))
ON_OWN_CPU("raw_tp/hrtimer_expire_exit", noise_timer_end, end_function(cpu))
ON_OWN_CPU("raw_tp/csd_function_entry", noise_call, begin_function(cpu, ctx[0]))
ON_OWN_CPU("raw_tp/csd_function_exit", noise_call_end, end_function(cpu))

/* Before Linux 6.5, this is the one function of an IPI that can be told. */
static __always_inline void note_flush(struct noise_cpu *cpu, int reason)
{
	if (reason == TLB_REMOTE_SHOOTDOWN && cpu->interrupt.kind == NOISE_OF_IPI)
		cpu->interrupt.function = TLB_SHOOTDOWN;
}

ON_OWN_CPU("raw_tp/tlb_flush", noise_flush, note_flush(cpu, ctx[0]))

static __always_inline void name_handler(struct noise_cpu *cpu, struct irqaction *action)
{
	__builtin_memset(cpu->interrupt.name, 0, sizeof(cpu->interrupt.name));
	bpf_probe_read_kernel_str(cpu->interrupt.name, sizeof(cpu->interrupt.name), action->name);
}

static __always_inline void begin_handler(struct noise_cpu *cpu, __u32 irq,
					  struct irqaction *action)
{
	if (cpu->sharing && cpu->interrupt.number == irq)
		return;
	/* A controller's handler can call those of the devices behind it. */
	if (cpu->levels[LEVEL_INTERRUPT].what && cpu->task == bpf_get_current_task()) {
		advance(cpu);
		count_level(cpu, LEVEL_INTERRUPT, true);
	}
	begin_interrupt(cpu, NOISE_OF_IRQ, irq);
	name_handler(cpu, action);
	cpu->handled = false;
	cpu->samples = samples_so_far();
	if (is_local_timer((const char *)cpu->interrupt.name))
		cpu->interrupt = (struct noise_source){ .kind = NOISE_OF_TIMER };
	else if (is_ipi((const char *)cpu->interrupt.name))
		cpu->interrupt = (struct noise_source){ .kind = NOISE_OF_IPI, .number = IPI_OTHER };
}

/* A shared interrupt runs each of its handlers. It counts once, under the first that owns up. */
static __always_inline void end_handler(struct noise_cpu *cpu, struct irqaction *action,
					int handled)
{
	if (cpu->interrupt.kind == NOISE_OF_IRQ) {
		if (cpu->sharing && handled && !cpu->handled)
			name_handler(cpu, action);
		cpu->handled |= handled;
		cpu->interrupt.own = cpu->samples != samples_so_far(); /* a PMU's */
		cpu->sharing = (action->flags & (IRQF_SHARED | IRQF_PERCPU)) == IRQF_SHARED &&
			       action->next;
	}
	if (!cpu->sharing)
		end_interrupt(cpu);
}

ON_OWN_CPU("tp_btf/irq_handler_entry", noise_irq, begin_handler(cpu, ctx[0], (void *)ctx[1]))
ON_OWN_CPU("tp_btf/irq_handler_exit", noise_irq_end, end_handler(cpu, (void *)ctx[1], ctx[2]))

/* On arm64 this comes inside the handler of an IPI. */
static __always_inline void note_reason(struct noise_cpu *cpu, __u64 label)
{
	if (cpu->interrupt.kind == NOISE_OF_IPI)
		cpu->interrupt.number = reason_of_label(label);
}

ON_OWN_CPU("raw_tp/ipi_entry", noise_reason, note_reason(cpu, ctx[0]))

/* For x86's own vectors; collect/noise/programs.c says which hooks each of these gets. */
ON_OWN_CPU("raw_tp", noise_local_timer, begin_interrupt(cpu, NOISE_OF_TIMER, 0))
ON_OWN_CPU("raw_tp", noise_resched, begin_interrupt(cpu, NOISE_OF_IPI, IPI_RESCHED))
ON_OWN_CPU("raw_tp", noise_call_ipi, begin_interrupt(cpu, NOISE_OF_IPI, IPI_CALL))
ON_OWN_CPU("raw_tp", noise_irq_work, begin_interrupt(cpu, NOISE_OF_IPI, IPI_IRQ_WORK))
ON_OWN_CPU("raw_tp", noise_vector, begin_interrupt(cpu, NOISE_OF_IRQ, VECTOR_BASE + ctx[0]))
ON_OWN_CPU("raw_tp", noise_vector_end, end_interrupt(cpu))

/* This comes after each handler of an NMI, with its time. Whatever it has stopped stays as it is.
 */
static __always_inline void count_nmi(struct noise_cpu *cpu, __u64 handler, __u64 ns, int handled)
{
	const struct control *shared = element(&control, 0);
	__u64 now = bpf_ktime_get_ns(), samples = samples_so_far();
	struct lost_time lost = { .by = { .kind = NOISE_OF_NMI, .function = handler },
				  .ns = ns,
				  .began_ns = now - ns,
				  .now = now,
				  .ended = handled > 0 };

	lost.by.own = shared && shared->bank[shared->epoch & 1].sampler == SAMPLER_CYCLES &&
		      samples != cpu->nmi_samples;
	cpu->nmi_samples = samples;
	add(cpu->nmi_ns, ns);
	if (cpu->task == bpf_get_current_task())
		disturb(cpu, now - ns, PENDING_WITHIN_NS);
	lost.victims = victims_of(cpu, LEVEL_INTERRUPT);
	count_lost_time(cpu, &lost);
}

ON_OWN_CPU("raw_tp/nmi_handler", noise_nmi, count_nmi(cpu, ctx[0], ctx[1], ctx[2]))

static __always_inline void begin_softirq(struct noise_cpu *cpu, __u32 number)
{
	catch_up(cpu);

	__u64 now = advance(cpu);

	disturb(cpu, now, FOLLOWS_WITHIN_NS);
	open_level(&cpu->levels[LEVEL_SOFTIRQ], number + 1, now);
}

/* On PREEMPT_RT its task may have slept meanwhile, and then has no disturbance. */
static __always_inline void end_softirq(struct noise_cpu *cpu)
{
	__u64 now = advance(cpu);

	if (cpu->levels[LEVEL_SOFTIRQ].what)
		disturb(cpu, now, 0);
	cpu->closing = true;
	count_level(cpu, LEVEL_SOFTIRQ, true);
	cpu->closing = false;
}

/*
 * A kworker wakes for its items, so its time before and after one is that item's too. From
 * Linux 6.9 a softirq can run work items, and those are the softirq's time.
 */
static __always_inline void begin_work(struct noise_cpu *cpu, struct work_struct *work)
{
	struct nesting_level *nested = &cpu->levels[LEVEL_WORK];

	catch_up(cpu);
	if (cpu->levels[LEVEL_SOFTIRQ].what || !(bpf_get_current_task_btf()->flags & PF_WQ_WORKER))
		return;

	__u64 now = advance(cpu);

	count_level(cpu, LEVEL_WORK, true);
	cpu->work_is_done = false;
	open_level(nested, (__u64)BPF_CORE_READ(work, func), now);
	add(nested->fresh_ns, __sync_lock_test_and_set(&cpu->levels[LEVEL_TASK].fresh_ns, 0));
}

ON_OWN_CPU("raw_tp/softirq_entry", noise_softirq, begin_softirq(cpu, ctx[0]))
ON_OWN_CPU("raw_tp/softirq_exit", noise_softirq_end, end_softirq(cpu))
ON_OWN_CPU("raw_tp/workqueue_execute_start", noise_work, begin_work(cpu, (void *)ctx[0]))
ON_OWN_CPU("raw_tp/workqueue_execute_end", noise_work_end,
	   cpu->work_is_done |= !cpu->levels[LEVEL_SOFTIRQ].what)

ON_OWN_CPU("tp_btf/sched_switch", noise_switch,
	   switch_tasks(cpu, ctx[0], (void *)ctx[1], (void *)ctx[2]))
PROGRAM("tp_btf/sched_migrate_task", noise_migration, note_migration((void *)ctx[0]))
