/*
 * Each exec and exit among a COMMAND's descendants. Most of a build's processes are gone before a
 * frame ends, and their arguments with them.
 */
#define READS_USER_MEMORY

#include "bpf/common/filter.bpf.h"
#include "bpf/common/meter.bpf.h"
#include "bpf/common/locks.bpf.h"
#include "bpf/processes/processes.h"

struct mm_struct {
	unsigned long arg_start, arg_end;
} __attribute__((preserve_access_index));

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 65536);
} process_ring SEC(".maps");

const volatile bool reads_user_memory; /* this kernel can do that safely */

__u64 news_lost;

/* NULL for a task that is not the COMMAND's, and, counted, if the ring has no room. */
static __always_inline struct process_news *begin_news(struct task_struct *task, __u64 size)
{
	struct control *shared = element(&control, 0);

	if (!shared || !is_tagged((__u64)task))
		return NULL;

	struct process_news *news = ring_reserve(&process_ring, size, NESTS_IN_ORDER);

	if (!news) {
		add(news_lost, 1);
		return NULL;
	}

	struct task_struct *leader = FOLLOW(task, group_leader);

	news->pid = viewer_pid(shared, task);
	news->ppid = other_pid(shared, FOLLOW(task, real_parent));
	news->runtime_ns = task->se.sum_exec_runtime;
	news->born_ns = FOLLOW(leader, start_time);
	news->now_ns = bpf_ktime_get_ns();
	copy_other_comm(news->comm, leader);
	return news;
}

/* The kernel has just written the arguments, so their pages are there. */
static __always_inline void send_arguments(struct task_struct *task, __u64 length, __u64 room)
{
	struct process_news *news = begin_news(task, sizeof(*news) + room);
	__u64 size = length;

	if (!news)
		return;
	barrier_var(size);
	if (size > room)
		size = room;
	news->kind = NEWS_OF_EXEC;
	news->length = reads_user_memory && !bpf_probe_read_user(news->arguments, size,
								 (void *)task->mm->arg_start)
			       ? size
			       : 0;
	bpf_ringbuf_submit(news, BPF_RB_NO_WAKEUP);
}

HOOK("raw_tp/sched_process_exec", tell_exec)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 length = task->mm->arg_end - task->mm->arg_start;

	if (length <= FEW_ARGUMENTS_SIZE)
		send_arguments(task, length, FEW_ARGUMENTS_SIZE);
	else
		send_arguments(task, length, ARGUMENTS_SIZE);
}

HOOK("raw_tp/sched_process_exit", tell_exit)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct process_news *news = begin_news(task, sizeof(*news));

	if (!news)
		return;
	news->kind = task->signal->live.counter ? NEWS_OF_THREAD_EXIT : NEWS_OF_PROCESS_EXIT;
	bpf_ringbuf_submit(news, BPF_RB_NO_WAKEUP);
}
