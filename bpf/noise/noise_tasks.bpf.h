/* Which tasks have been preempted on a CPU and wait for it. All of this runs with interrupts off.
 */
#pragma once

#include "bpf/common/task_state.bpf.h"
#include "bpf/noise/noise_levels.bpf.h"

#define ALL_VICTIMS ((1U << VICTIMS) - 1)

MAPPED_ARRAY(parking_tags, struct slot_set);
MAPPED_ARRAY(parking, struct parked);

/* Global, so that its reads are verified once. */
__noinline int could_run_here(__u64 task)
{
	return could_run(task, bpf_get_smp_processor_id());
}

/* Returns the bit of that place, if its victim waits and still could run here. */
__noinline int bit_if_staying(__u32 waiting, __u32 place)
{
	__u32 here = bpf_get_smp_processor_id();
	const struct victim *victim = waiting >> place & 1 ? victim_at(here, place) : NULL;

	return victim && !victim->gone_ns && could_run_here(victim->task) ? 1 << place : 0;
}

static __always_inline __u32 still_waiting(struct noise_cpu *cpu)
{
	__u32 staying = 0;

	cpu->departed = false;
	for (__u32 place = 0; place < VICTIMS && cpu->waiting >> place; place++)
		staying |= bit_if_staying(cpu->waiting, place);
	return staying;
}

/* The place of a task among those who wait on that CPU, or VICTIMS. */
__noinline int place_of(__u64 task, __u32 cpu, __u32 waiting)
{
	for (__u32 place = 0; place < VICTIMS && waiting >> place; place++) {
		const struct victim *victim = waiting >> place & 1 ? victim_at(cpu, place) : NULL;

		if (victim && victim->task == task)
			return place;
	}
	return VICTIMS;
}

/* Gives cpu->task its place: the one where it has waited, or a free one. */
__noinline int place_victim(struct noise_cpu *cpu)
{
	__u32 here = bpf_get_smp_processor_id();

	if (!cpu)
		return 0;
	cpu->running = place_of(cpu->task, here, cpu->waiting);
	if (cpu->running < VICTIMS) {
		cpu->waiting &= ~(1U << cpu->running);
		return 0;
	}
	for (__u32 place = 0; place < VICTIMS; place++) {
		struct victim *victim = cpu->waiting >> place & 1 ? NULL : victim_at(here, place);

		if (victim) {
			victim->task = cpu->task;
			victim->gone_ns = victim->disturbance.end_ns = 0;
			cpu->running = place;
			break;
		}
	}
	return 0;
}

/* cpu->task has the CPU from now on, and is noise if anybody waits. */
static __always_inline void arrive(struct noise_cpu *cpu, struct task_struct *task, __u64 now)
{
	const struct control *shared = element(&control, 0);

	place_victim(cpu);
	if (cpu->waiting && shared)
		name_sufferer(&cpu->rival, shared, task);
	open_level(&cpu->levels[LEVEL_TASK], !!cpu->waiting, now);
}

/*
 * The current task is not the one that we last saw arrive: we have only just begun, or the kernel
 * has skipped a program. Nobody knows whose the time since then was.
 */
__noinline int adopt_current(struct noise_cpu *cpu)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (!cpu)
		return 0;
	if (cpu->task) {
		cpu->unseen++;
		for (int level = 0; level < LEVELS; level++)
			cpu->levels[level].what = 0;
	}
	cpu->task = bpf_get_current_task();
	cpu->waiting = task->pid ? cpu->waiting : 0;
	arrive(cpu, task, advance(cpu));
	return 0;
}

static __always_inline void catch_up(struct noise_cpu *cpu)
{
	if (cpu->task != bpf_get_current_task())
		adopt_current(cpu);
}

/* The running task has been preempted. With no place left, one that is wanted takes another's. */
__noinline int begin_waiting(struct noise_cpu *cpu, __u64 now)
{
	__u32 here = bpf_get_smp_processor_id();

	if (!cpu || !could_run_here(cpu->task))
		return 0;
	disturb(cpu, now, FOLLOWS_WITHIN_NS);
	cpu->waiting |= 1U << cpu->running;
	if (cpu->waiting != ALL_VICTIMS)
		return 0;

	const struct victim *own = victim_at(here, cpu->running);
	__u32 left_out = cpu->running;

	for (__u32 place = 0; own && own->passes && own->disturbance.wanted && place < VICTIMS;
	     place++) {
		const struct victim *other = victim_at(here, place);

		if (other && !(other->passes && other->disturbance.wanted)) {
			left_out = place;
			break;
		}
	}
	cpu->waiting &= ~(1U << left_out);
	cpu->unfollowed++;
	return 0;
}

/* A work item can sleep or be preempted, and on PREEMPT_RT so can a softirq. */
__noinline int park(struct noise_cpu *cpu)
{
	if (!cpu)
		return 0;

	struct parked *parked =
		element(&parking, slot_or_spill(&parking_tags, 0, noise_limits.parking_sets,
						cpu->task, true));

	if (parked) {
		parked->work = cpu->levels[LEVEL_WORK];
		parked->softirq = cpu->levels[LEVEL_SOFTIRQ];
		cpu->parked_softirqs += !!parked->softirq.what;
	} else {
		cpu->unseen++;
	}
	cpu->levels[LEVEL_WORK].what = cpu->levels[LEVEL_SOFTIRQ].what = 0;
	return 0;
}

__noinline int unpark(struct noise_cpu *cpu, __u64 now)
{
	if (!cpu)
		return 0;

	int slot = slot_or_spill(&parking_tags, 0, noise_limits.parking_sets, cpu->task, false);
	struct parked *parked = element(&parking, slot);

	if (!parked)
		return 0;
	parked->work.began_ns = parked->softirq.began_ns = now;
	cpu->levels[LEVEL_WORK] = parked->work;
	cpu->levels[LEVEL_SOFTIRQ] = parked->softirq;
	cpu->parked_softirqs -= parked->softirq.what && cpu->parked_softirqs;
	slot_release(&parking_tags, slot);
	return 0;
}

static __always_inline void switch_tasks(struct noise_cpu *cpu, bool preempted,
					 struct task_struct *prev, struct task_struct *next)
{
	bool runnable = prev->pid && next->pid && (preempted || !prev->__state);

	catch_up(cpu);
	cpu->editing = cpu->closing = cpu->sharing = false;
	cpu->levels[LEVEL_INTERRUPT].what = 0;

	bool serving = cpu->levels[LEVEL_WORK].what || cpu->levels[LEVEL_SOFTIRQ].what;
	bool resumes = next->flags & PF_KTHREAD || cpu->parked_softirqs;
	/* Most switches take nothing from anybody, and need no clock. */
	__u64 now = runnable || serving || cpu->waiting ? advance(cpu) : 0;

	if (cpu->levels[LEVEL_SOFTIRQ].what)
		disturb(cpu, now, 0); /* as in end_softirq() */
	if (serving) {
		count_level(cpu, LEVEL_SOFTIRQ, false);
		count_level(cpu, LEVEL_WORK, cpu->work_is_done);
	}
	if (cpu->waiting) {
		count_level(cpu, LEVEL_TASK, true);
		cpu->waiting = next->pid ? still_waiting(cpu) : 0;
	}
	if (runnable)
		begin_waiting(cpu, now);
	if (cpu->levels[LEVEL_WORK].what || cpu->levels[LEVEL_SOFTIRQ].what)
		park(cpu);
	cpu->work_is_done = false;
	cpu->task = (__u64)next;
	arrive(cpu, next, now);
	if (next->pid && resumes)
		unpark(cpu, now ? now : advance(cpu));
	if (!(next->flags & PF_WQ_WORKER)) /* it has a dead worker's address */
		cpu->levels[LEVEL_WORK].what = 0;
}

/* On any CPU, with the lock of the task's old queue held. That CPU sees to it at its next event. */
static __always_inline void note_migration(struct task_struct *task)
{
	__u32 from = task->thread_info.cpu;
	struct noise_cpu *cpu = task->__state & TASK_WAKING ? NULL : element(&noise_cpus, from);

	if (!cpu || !cpu->waiting)
		return;

	__u32 place = place_of(as_number(task), from, cpu->waiting);
	struct victim *victim = place < VICTIMS ? victim_at(from, place) : NULL;

	if (victim && !victim->gone_ns) {
		victim->gone_ns = bpf_ktime_get_ns();
		cpu->departed = true;
	}
}
