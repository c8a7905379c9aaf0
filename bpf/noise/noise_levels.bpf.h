/*
 * Gives each moment of a CPU's time to the innermost thing that is going on there, so that times
 * are net of what nests in them. The hooks of softirqs and work items can be interrupted, and from
 * Linux 7.0 preempted, so a nesting level changes hands by one atomic word.
 */
#pragma once

#include "bpf/common/filter.bpf.h"
#include "bpf/noise/noise_sums.bpf.h"

/*
 * No hook says that a task is running its own code again. So a disturbance belongs to the
 * disturbance before it if it comes within this time: a softirq or a switch is mostly the work of
 * the interrupt before it, and another interrupt was pending already.
 */
#define FOLLOWS_WITHIN_NS 50000
#define PENDING_WITHIN_NS 5000

__s32 subject_pid, subject_tid; /* the selected task; -1 for nobody, or for no one thread */

/* Returns the time now. */
__noinline __u64 advance(struct noise_cpu *cpu)
{
	for (int tries = 0; cpu && tries < 3; tries++) {
		__u64 then = *(volatile __u64 *)&cpu->since_ns, now = bpf_ktime_get_ns();

		if (now <= then)
			return then;
		if (__sync_val_compare_and_swap(&cpu->since_ns, then, now) != then)
			continue; /* an interrupt has counted that time */

		__u64 spent = now - then;

		if (cpu->nmi_ns)
			spent -= lesser(spent, __sync_lock_test_and_set(&cpu->nmi_ns, 0));
		for (int level = LEVELS - 1; level >= 0; level--) {
			if (cpu->levels[level].what) {
				add(cpu->levels[level].fresh_ns, spent);
				break;
			}
		}
		return now;
	}
	return bpf_ktime_get_ns();
}

static __always_inline void open_level(struct nesting_level *nested, __u64 what, __u64 now)
{
	nested->fresh_ns = nested->counted_ns = 0;
	nested->began_ns = now;
	*(volatile __u64 *)&nested->what = what;
}

static __always_inline void name_sufferer(struct sufferer *named, const struct control *shared,
					  struct task_struct *task)
{
	copy_comm(named->comm, task);
	named->pid = viewer_pid(shared, task);
	named->tid = viewer_tid(shared, task);
}

/* The running task is losing its CPU. This begins a disturbance, unless one is going on. */
__noinline int disturb(struct noise_cpu *cpu, __u64 now, __u64 within_ns)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct control *shared = element(&control, 0);

	if (!cpu || !shared || !task->pid)
		return 0;

	struct victim *victim = victim_at(bpf_get_smp_processor_id(), cpu->running);

	if (!victim)
		return 0;

	struct raw_disturbance *disturbance = &victim->disturbance;
	/* The gaps are the task's own time. Much of it ends a disturbance, however it is cut up. */
	bool goes_on = (disturbance->end_ns + within_ns > now &&
			disturbance->start_ns + disturbance->ns + 2 * FOLLOWS_WITHIN_NS > now) ||
		       cpu->levels[LEVEL_SOFTIRQ].what || cpu->closing ||
		       cpu->levels[LEVEL_INTERRUPT].what;

	if (goes_on && disturbance->end_ns)
		return 0;
	disturbance->start_ns = disturbance->end_ns = now;
	disturbance->ns = disturbance->steps = victim->kept = 0;
	name_sufferer(&disturbance->victim, shared, task);
	victim->tag = slot_mix(slot_mix(task->pid, disturbance->victim.comm[0]),
			       disturbance->victim.comm[1]);

	bool selected = subject_tid >= 0 ? disturbance->victim.tid == subject_tid
					 : disturbance->victim.pid == subject_pid;

	victim->passes = selected || passes_filters();
	disturbance->wanted = selected || constants.filtering;
	return 0;
}

/*
 * Who loses by what goes on at that level. A kernel thread is there to run work items and softirqs,
 * so it loses nothing by those, or by what interrupts them.
 */
static __always_inline __u32 victims_of(const struct noise_cpu *cpu, __u32 level)
{
	struct task_struct *task = bpf_get_current_task_btf();
	bool serving = level == LEVEL_SOFTIRQ || cpu->levels[LEVEL_SOFTIRQ].what ||
		       cpu->levels[LEVEL_WORK].what;

	if (level < LEVEL_SOFTIRQ || !task->pid || cpu->task != bpf_get_current_task() ||
	    (serving && task->flags & PF_KTHREAD))
		return cpu->waiting;
	return cpu->waiting | 1U << cpu->running;
}

static __always_inline void name_current(struct lost_time *lost)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct control *shared = element(&control, 0);

	if (!shared)
		return;
	copy_comm(lost->by.name, task);
	lost->by.kind = NOISE_OF_TASK;
	lost->by.own = (__u32)task->tgid == shared->own_tgid;
	lost->pid = viewer_pid(shared, task);
	lost->tid = viewer_tid(shared, task);
}

/* Counts the time that a nesting level has had up to the last advance(). If it has `ended`, it is
 * closed.
 */
__noinline int count_level(struct noise_cpu *cpu, __u64 level, __u32 ended)
{
	if (!cpu || level >= LEVELS)
		return 0;

	struct nesting_level *nested = &cpu->levels[level];
	struct lost_time lost = { .earlier_ns = nested->counted_ns,
				  .began_ns = nested->began_ns,
				  .now = cpu->since_ns,
				  .ended = ended };
	__u64 what = nested->what;

	if (!what)
		return 0;
	if (ended)
		*(volatile __u64 *)&nested->what = 0;
	lost.ns = __sync_lock_test_and_set(&nested->fresh_ns, 0);
	if (level == LEVEL_TASK && cpu->collected_ns)
		lost.collected_ns = __sync_lock_test_and_set(&cpu->collected_ns, 0);
	lost.earlier_ns += lost.collected_ns;
	nested->counted_ns += lost.collected_ns + lost.ns;
	if (!lost.ns && !lost.collected_ns && (!ended || (level == LEVEL_TASK && !lost.earlier_ns)))
		return 0; /* such as a kworker, whose items have had all its time */
	lost.victims = victims_of(cpu, level);
	if (level == LEVEL_INTERRUPT) {
		lost.by = cpu->interrupt;
	} else if (level == LEVEL_SOFTIRQ) {
		lost.by.kind = NOISE_OF_SOFTIRQ;
		lost.by.number = what - 1;
	} else if (level == LEVEL_WORK) {
		lost.by.kind = NOISE_OF_WORK;
		lost.by.function = what;
	} else {
		name_current(&lost);
		copy_comm(cpu->rival.comm,
			  bpf_get_current_task_btf()); /* it may have called exec */
	}
	return count_lost_time(cpu, &lost);
}
