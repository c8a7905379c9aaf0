/*
 * What waits.bpf.c reads from a task itself, where no event says it; the collector runs most of it.
 */
#pragma once

#include "bpf/common/filter.bpf.h"
#include "bpf/waits/quotas.bpf.h"

__noinline int list_ids(struct thread_state *thread_state)
{
	if (!thread_state)
		return 0;

	struct pid *pid = BPF_CORE_READ(task_of(thread_state), thread_pid);
	__u32 level = BPF_CORE_READ(pid, level);
	struct upid inner = number_at(pid, level);

	thread_state->inner_id = thread_id_of(level ? (__u64)inner.ns : 0, inner.nr);

	__u32 *own = place_of_id(thread_state->inner_id);
	__u32 *first = place_of_id(thread_id_of(0, thread_state->kernel_tid));

	if (own && first)
		*own = *first = thread_state->slot;
	return 0;
}

/* Who the thread is, and whether its waits are wanted in that bank. */
static __noinline void describe(struct thread_state *thread_state, struct task_struct *task,
				__u32 bank)
{
	struct wait_control *told = element(&wait_control, 0);
	struct control *shared = element(&control, 0);

	if (!told || !shared)
		return;
	name_task(shared, &thread_state->self, task);
	copy_other_comm(thread_state->leader_comm, FOLLOW(task, group_leader));
	thread_state->uid = uid_of(task);
	thread_state->address = (__u64)task;
	thread_state->regs = (__u64)bpf_task_pt_regs(task);
	thread_state->kernel_pid = task->tgid;
	if (thread_state->kernel_tid != task->pid) {
		thread_state->kernel_tid = task->pid;
		list_ids(thread_state);
	}

	__s32 thread = told->subject_tid[bank & 1];
	bool subject = thread >= 0 ? thread_state->self.tid == thread
				   : thread_state->self.pid == told->subject_pid[bank & 1];

	thread_state->flags =
		(subject ? THREAD_IS_SUBJECT : 0) |
		(!constants.filtering || task_matches(shared, task) ? THREAD_PASSES : 0);
}

/* By the clock of its load average, which the kernel last updated as it left its queue. */
static __always_inline __u64 time_off_queue(struct task_struct *task, struct rq *queue)
{
	if (!bpf_core_field_exists(struct rq, clock_pelt))
		return 0;

	__u64 left = task->se.avg.last_update_time;
	__u64 now = BPF_CORE_READ(queue, clock_pelt) - BPF_CORE_READ(queue, lost_idle_time);

	if (bpf_core_field_exists(struct cfs_rq, throttled_clock_pelt_time))
		now -= BPF_CORE_READ(task, se.cfs_rq, throttled_clock_pelt_time);
	return left ? later(now, left) - left : 0;
}

/* For how long a task has been off its CPU, at least: the scheduler's clock leaves out steal. */
static __always_inline __u64 time_away(struct task_struct *task)
{
	if (!bpf_core_field_exists(struct cfs_rq, rq))
		return 0;

	struct rq *queue = BPF_CORE_READ(task, se.cfs_rq, rq);
	struct task_struct *own = bpf_get_current_task_btf();
	__u64 left = task->se.exec_start, clock = BPF_CORE_READ(queue, clock);
	/* The clock of an idle CPU stands still. Ours is fresh. */
	__u64 stale = later(BPF_CORE_READ(own, se.cfs_rq, rq, clock), clock) - clock;

	if (left)
		return later(BPF_CORE_READ(queue, clock_task), left) - left + stale;
	/* A move clears exec_start. From Linux 6.12 a sleeper can still be queued, and be moved. */
	return task->se.sum_exec_runtime ? time_off_queue(task, queue) + stale : 0;
}

__s32 command_pid; /* it waits for us to let it start, which is no wait of its own */
__u64 looked_at;   /* tasks */
struct site first_site;

/* Of a task that is off its CPU. */
static __always_inline int site_of(struct task_struct *task)
{
	bpf_get_task_stack(task, &first_site, sizeof(first_site), 0);
	return enter_site(&first_site);
}

/* Finds out what each task is doing already. An event that comes meanwhile knows better. */
SEC("iter/task") int first_look(struct bpf_iter__task *ctx)
{
	struct control *shared = element(&control, 0);
	struct wait_control *told = element(&wait_control, 0);
	struct task_struct *task = ctx->task;

	if (!task || !shared || !told || task->exit_state ||
	    viewer_pid(shared, task) == command_pid)
		return 0;

	struct event_time event_time = { .now = bpf_ktime_get_ns(),
					 .cpu = bpf_get_smp_processor_id() };
	int slot = thread_slot(as_number(task), true);
	struct thread_state *thread_state = element(&thread_states, slot);

	looked_at++;
	if (!thread_state)
		add(told->unlisted, 1);
	if (!thread_state || thread_state->now.doing.word)
		return 0;

	union doing doing = { .word = DOING_RUNNING };
	struct interval *interval = &thread_state->now;

	if (!task->on_cpu)
		doing = doing_of(task);
	if (doing.on == ON_SITE)
		doing.which = site_of(task);
	thread_state->slot = slot;
	describe(thread_state, task, 0);
	if (__sync_val_compare_and_swap(&interval->doing.word, 0, doing.word))
		return 0;

	/* One that is runnable may have slept for nearly all the time since it last ran. */
	__u64 age = doing.state == DOING_RUNNABLE ? 0 : earlier(time_away(task), event_time.now);

	(void)__sync_val_compare_and_swap(&interval->began_ns, 0, event_time.now - age);
	if (thread_state->epoch_seen)
		return 0;
	thread_state->runtime_ns = task->se.sum_exec_runtime;
	interval->since_ns = event_time.now;
	interval->switches = task->nvcsw + task->nivcsw;
	interval->cpu = task->thread_info.cpu;
	join_quotas(interval, doing.state == DOING_RUNNABLE ? quotas_of(&event_time, task) : 0);
	return 0;
}

/* As stacks are turned on: the user frames of those who wait already are out of our reach. */
SEC("iter/task") int note_sites(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;
	struct thread_state *thread_state =
		task ? element(&thread_states, thread_slot(as_number(task), false)) : NULL;

	if (task && thread_state)
		thread_state->now.stack = task->on_cpu ? 0 : site_of(task) + 1;
	return 0;
}

__u32 switches_now;

/* Run by the collector, on the address of a task that seems to have waited for a whole frame. */
SEC("raw_tp") int ask_switches(__u64 *ctx)
{
	struct task_struct *task = (void *)ctx[0];

	switches_now = BPF_CORE_READ(task, nvcsw) + BPF_CORE_READ(task, nivcsw);
	return 0;
}

__u64 file_now;

/* Likewise, on the slot of a thread whose wait began before files were named. */
SEC("raw_tp") int ask_file(__u64 *ctx)
{
	struct thread_state *thread_state = element(&thread_states, ctx[0]);

	file_now = note_file_of_wait(thread_state);
	return 0;
}
