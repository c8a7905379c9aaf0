/* Charges a task's row with what the kernel has counted for it, on every CPU, sampled or not. */
#pragma once

#include "bpf/common/rows.bpf.h"

/* Without CONFIG_SCHED_INFO the scheduler does not count this. */
static __always_inline __u64 delay_of(struct task_struct *task)
{
	return bpf_core_field_exists(task->sched_info.run_delay) ? task->sched_info.run_delay : 0;
}

/* Nor, without CONFIG_TASK_IO_ACCOUNTING, what a task reads from storage and writes to it. */
static __always_inline bool counts_io(struct task_struct *task)
{
	return bpf_core_field_exists(task->ioac.read_bytes);
}

/* At a switch, the delay that has just ended is not yet in the task's count. */
static __always_inline void set_base(struct cpu_state *state, struct task_struct *task)
{
	state->base_pid = task->pid;
	state->base_runtime = task->se.sum_exec_runtime;
	state->base_utime = task->utime;
	state->base_stime = task->stime;
	state->base_delay = delay_of(task);
	state->base_irq = state->irq_time.busy_ns;
	if (counts_io(task)) {
		state->base_read = task->ioac.read_bytes;
		state->base_written = task->ioac.write_bytes;
	}
}

/*
 * A task that is moved while it waits has that part of its delay added there and then, so the base
 * has it already. The row knows better; for a row's first time, so does the collector.
 */
static __always_inline void charge_delay(struct scope *scope, struct task_row *row,
					 struct task_struct *task)
{
	bool own = row && !is_short_lived(scope, task);
	__u64 delay = delay_of(task), before = scope->state->base_delay;

	if (own && row->delay_ns)
		before = row->delay_ns - 1;
	else if (own && task->start_time >= scope->settings->start_ns)
		before = 0;
	if (own)
		row->delay_ns = delay + 1;
	if (delay <= before)
		return;
	scope->counts->runnable_ns += delay - before;
	if (row)
		add(row->counts.runnable_ns, delay - before);
}

/* Charges the current task with what the scheduler and the tick have given it since set_base(). */
static __always_inline void charge(struct scope *scope, struct task_struct *task)
{
	struct cpu_state *state = scope->state;

	if (!task->pid || state->base_pid != (__u32)task->pid)
		return;

	struct task_row *row = row_of(scope, task);

	charge_delay(scope, row, task);
	if (!row)
		return;
	if (task->se.sum_exec_runtime > state->base_runtime)
		add(row->counts.runtime_ns, task->se.sum_exec_runtime - state->base_runtime);
	if (state->irq_time.busy_ns != state->base_irq)
		add(row->counts.irq_ns, state->irq_time.busy_ns - state->base_irq);
	if (task->utime != state->base_utime)
		add(row->counts.utime_ns, task->utime - state->base_utime);
	if (task->stime != state->base_stime)
		add(row->counts.stime_ns, task->stime - state->base_stime);
	if (counts_io(task) && task->ioac.read_bytes != state->base_read)
		add(row->counts.read_bytes, task->ioac.read_bytes - state->base_read);
	if (counts_io(task) && task->ioac.write_bytes != state->base_written)
		add(row->counts.write_bytes, task->ioac.write_bytes - state->base_written);
	row->total_ns = task->se.sum_exec_runtime;
	row->state = state_bits_of(task);
}

static __always_inline __u64 clock_of_queue(struct task_struct *task)
{
	return constants.locked_down ? task->se.cfs_rq->rq->clock
				     : BPF_CORE_READ(task, se.cfs_rq, rq, clock);
}

/* Its run time up to now. The scheduler adds to its own count at ticks, and a CPU may have none. */
static __always_inline __u64 runtime_now(struct task_struct *task)
{
	__u64 counted = task->se.sum_exec_runtime;

	if (!bpf_core_field_exists(struct cfs_rq, rq))
		return counted;

	__u64 theirs = clock_of_queue(task), ours = clock_of_queue(bpf_get_current_task_btf());

	/* Their queue's clock stands as when that count was last added to. Ours is fresh. */
	return counted + (ours > theirs ? ours - theirs : 0);
}

/*
 * For a task that is running on another CPU: what it has run since it was last charged. One that
 * has had a CPU with no tick to itself since before the start gets its base here.
 */
static __always_inline __u64 uncharged_runtime(struct task_struct *task)
{
	struct cpu_state *state = element(&cpu_states, task->thread_info.cpu);
	__u64 runtime = runtime_now(task);

	if (!state)
		return 0;
	if (!state->idle_known) {
		set_base(state, task);
		state->base_runtime = runtime;
		state->idle_since_ns = 0;
		state->idle_known = true;
	}
	return state->base_pid == (__u32)task->pid && runtime > state->base_runtime
		       ? runtime - state->base_runtime
		       : 0;
}
