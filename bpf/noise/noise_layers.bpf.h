/*
 * Gives each moment of a CPU's time to the innermost thing that is going on there, so that times
 * are net of what nests in them. The hooks of softirqs and work items can be interrupted, and from
 * Linux 7.0 preempted, so a layer changes hands by one atomic word.
 */
#pragma once

#include "bpf/common/filter.bpf.h"
#include "bpf/noise/noise_sums.bpf.h"

/*
 * No hook says that a task is running its own code again. So a disturbance belongs to the episode
 * before it if it comes within this time: a softirq or a switch is mostly the work of the interrupt
 * before it, and another interrupt was pending already.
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
		for (int level = LAYERS - 1; level >= 0; level--) {
			if (cpu->layers[level].what) {
				add(cpu->layers[level].fresh_ns, spent);
				break;
			}
		}
		return now;
	}
	return bpf_ktime_get_ns();
}

static __always_inline void open_layer(struct layer *layer, __u64 what, __u64 now)
{
	layer->fresh_ns = layer->counted_ns = 0;
	layer->began_ns = now;
	*(volatile __u64 *)&layer->what = what;
}

static __always_inline void name_sufferer(struct sufferer *named, const struct control *shared,
					  struct task_struct *task)
{
	copy_comm(named->comm, task);
	named->pid = viewer_pid(shared, task);
	named->tid = viewer_tid(shared, task);
}

/* The running task is losing its CPU. This begins an episode, unless one is going on. */
__noinline int disturb(struct noise_cpu *cpu, __u64 now, __u64 within_ns)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct control *shared = element(&control, 0);

	if (!cpu || !shared || !task->pid)
		return 0;

	struct victim *victim = victim_at(bpf_get_smp_processor_id(), cpu->running);

	if (!victim)
		return 0;

	struct episode *episode = &victim->episode;
	/* The gaps are the task's own time. Much of it ends an episode, however it is cut up. */
	bool goes_on = (episode->end_ns + within_ns > now &&
			episode->start_ns + episode->ns + 2 * FOLLOWS_WITHIN_NS > now) ||
		       cpu->layers[LAYER_SOFTIRQ].what || cpu->closing ||
		       cpu->layers[LAYER_INTERRUPT].what;

	if (goes_on && episode->end_ns)
		return 0;
	episode->start_ns = episode->end_ns = now;
	episode->ns = episode->steps = victim->kept = 0;
	name_sufferer(&episode->victim, shared, task);
	victim->tag =
		slot_mix(slot_mix(task->pid, episode->victim.comm[0]), episode->victim.comm[1]);

	bool selected = subject_tid >= 0 ? episode->victim.tid == subject_tid
					 : episode->victim.pid == subject_pid;

	victim->passes = selected || passes_filters();
	episode->wanted = selected || constants.filtering;
	return 0;
}

/*
 * Who loses by what goes on at that level. A kernel thread is there to run work items and softirqs,
 * so it loses nothing by those, or by what interrupts them.
 */
static __always_inline __u32 victims_of(const struct noise_cpu *cpu, __u32 level)
{
	struct task_struct *task = bpf_get_current_task_btf();
	bool serving = level == LAYER_SOFTIRQ || cpu->layers[LAYER_SOFTIRQ].what ||
		       cpu->layers[LAYER_WORK].what;

	if (level < LAYER_SOFTIRQ || !task->pid || cpu->task != bpf_get_current_task() ||
	    (serving && task->flags & PF_KTHREAD))
		return cpu->waiting;
	return cpu->waiting | 1U << cpu->running;
}

static __always_inline void name_current(struct stretch *stretch)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct control *shared = element(&control, 0);

	if (!shared)
		return;
	copy_comm(stretch->by.name, task);
	stretch->by.kind = TAKER_TASK;
	stretch->by.own = (__u32)task->tgid == shared->own_tgid;
	stretch->pid = viewer_pid(shared, task);
	stretch->tid = viewer_tid(shared, task);
}

/* Counts the time that a layer has had up to the last advance(). If it has `ended`, it is closed.
 */
__noinline int count_layer(struct noise_cpu *cpu, __u64 level, __u32 ended)
{
	if (!cpu || level >= LAYERS)
		return 0;

	struct layer *layer = &cpu->layers[level];
	struct stretch stretch = { .earlier_ns = layer->counted_ns,
				   .began_ns = layer->began_ns,
				   .now = cpu->since_ns,
				   .ended = ended };
	__u64 what = layer->what;

	if (!what)
		return 0;
	if (ended)
		*(volatile __u64 *)&layer->what = 0;
	stretch.ns = __sync_lock_test_and_set(&layer->fresh_ns, 0);
	if (level == LAYER_TASK && cpu->collected_ns)
		stretch.collected_ns = __sync_lock_test_and_set(&cpu->collected_ns, 0);
	stretch.earlier_ns += stretch.collected_ns;
	layer->counted_ns += stretch.collected_ns + stretch.ns;
	if (!stretch.ns && !stretch.collected_ns &&
	    (!ended || (level == LAYER_TASK && !stretch.earlier_ns)))
		return 0; /* such as a kworker, whose items have had all its time */
	stretch.victims = victims_of(cpu, level);
	if (level == LAYER_INTERRUPT) {
		stretch.by = cpu->interrupt;
	} else if (level == LAYER_SOFTIRQ) {
		stretch.by.kind = TAKER_SOFTIRQ;
		stretch.by.number = what - 1;
	} else if (level == LAYER_WORK) {
		stretch.by.kind = TAKER_WORK;
		stretch.by.function = what;
	} else {
		name_current(&stretch);
		copy_comm(cpu->rival.comm,
			  bpf_get_current_task_btf()); /* it may have called exec */
	}
	return count_stretch(cpu, &stretch);
}
