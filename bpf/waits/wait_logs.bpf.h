/* Writes the logs of thread_logs.h, and takes each with its thread from CPU to CPU. */
#pragma once

#include "bpf/common/open_files.bpf.h"
#include "bpf/common/thread_events.bpf.h"
#include "bpf/common/thread_logs.bpf.h"
#include "bpf/waits/wait_causes.bpf.h"

/* What a row is worth keeping for. */
static __always_inline __u64 weight_of_row(const struct thread_log *log, const struct log_row *row)
{
	return row->first_ns < log->first_began_ns ? 0 : row->ns;
}

/* A row that gives way to another stays in the log's sums. */
__noinline int log_part(const struct thread_state *thread_state, const struct wait_row *part,
			__u64 from)
{
	struct thread_log *log =
		thread_state ? log_of(thread_state->log, thread_state->address) : NULL;

	if (!log || !part || !part->ns)
		return 0;

	bool is_interrupt = part->reason.doing.state == DOING_RUNNING;
	__u64 began = is_interrupt && from < log->last_began_ns ? from : log->last_began_ns;
	__u64 key = tag_of_words(began, &part->reason, sizeof(part->reason));
	__u64 first = slot_set_of(key, LOG_ROWS / LOG_ROW_WAYS) * LOG_ROW_WAYS;

	barrier_var(first);
	if (first > LOG_ROWS - LOG_ROW_WAYS)
		return 0;

	struct log_row *rows = log->rows + first, *row = rows;

	for (int way = 0; way < LOG_ROW_WAYS && row->key != key; way++)
		if (rows[way].key == key ||
		    weight_of_row(log, rows + way) < weight_of_row(log, row))
			row = rows + way;
	if (row->key != key) {
		row->first_ns = later(from, began);
		row->key = key;
		row->reason = part->reason;
		row->count = row->ns = row->max_ns = 0;
	}
	row->count += part->count;
	row->ns += part->ns;
	if (part->ns > row->max_ns) {
		row->max_ns = part->ns;
		row->stack = is_interrupt ? 0 : thread_state->now.stack;
	}
	return 0;
}

__noinline int log_stretch(struct thread_log *log, __u64 kind, __u64 from, __u64 until)
{
	barrier_var(kind);
	if (!log || kind >= SPENT_KINDS || until <= from)
		return 0;
	log->spent_ns[kind] += until - from;
	log->stretches[log->stretch_count++ % LOG_STRETCHES] =
		(struct log_stretch){ from, until - from, kind };
	return 0;
}

__noinline int log_interruption(const struct thread_state *thread_state, __u64 place)
{
	struct wait_cpu *cpu = element(&wait_cpus, bpf_get_smp_processor_id());
	struct cpu_state *state = this_cpu();
	struct interruption *interruption = state ? interruption_at(state, place) : NULL;

	if (!cpu || !interruption || !interruption->count)
		return 0;
	reason_of_interruption(&cpu->part.reason, interruption);
	cpu->part.count = interruption->count;
	cpu->part.ns = interruption->ns;
	log_part(thread_state, &cpu->part, interruption->first_ns);
	*interruption = (struct interruption){};
	return 0;
}

static __always_inline bool takes_descriptor(__u64 number)
{
	barrier_var(number);
	return number < sizeof(wait_limits.descriptor_calls) * 8 &&
	       wait_limits.descriptor_calls[number / 64] >> number % 64 & 1;
}

/* The address of the struct file that a thread's blocked call is on, or 0. */
__noinline __u64 file_of_wait(const struct thread_state *thread_state)
{
	if (!thread_state || thread_state->now.doing.on != ON_SYSCALL ||
	    !takes_descriptor(thread_state->now.doing.which))
		return 0;

	__u64 descriptor = 0;

	bpf_probe_read_kernel(&descriptor, sizeof(descriptor),
			      &FIRST_NATIVE_ARGUMENT((struct saved_regs *)thread_state->regs));
	return file_of_descriptor((void *)thread_state->address, descriptor);
}

/* With --io, a wait for the disk or on a socket has a row for each file. Others have no use for
 * that. */
__noinline __u64 note_file_of_wait(const struct thread_state *thread_state)
{
	struct file *file = (void *)file_of_wait(thread_state);

	if (!thread_state || !file)
		return 0;

	__u32 type = BPF_CORE_READ(file, f_inode, i_mode) & S_IFMT;
	bool may_name = !constants.reads_chosen ||
			may_read_thread(READS_CHOSEN, thread_state->flags, constants.filtering);

	if (!may_name ||
	    (thread_state->now.doing.state == DOING_SLEEP ? type != S_IFSOCK : type == S_IFSOCK))
		return 0;
	return note_open_file(thread_state->address, (__u64)file);
}

/* As the current thread leaves its CPU, once its next interval has begun. */
__noinline int put_log_aside(struct thread_state *thread_state)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct control *shared = element(&control, 0);
	struct cpu_state *state = this_cpu();

	if (!thread_state || !shared || !state)
		return 0;
	if (log_of(state->call.log, thread_state->address))
		thread_state->log = state->call.log;

	struct thread_log *log = log_of(thread_state->log, thread_state->address);
	union doing doing = thread_state->now.doing;

	for (__u64 place = 0; state->call.interrupted_ns && place < 2ULL * INTERRUPTIONS; place++)
		log_interruption(thread_state, place);
	if (!log)
		return 0;
	log->spent_ns[SPENT_INTERRUPTED] += state->call.interrupted_ns;
	log->changed_ns = later(log->changed_ns, state->call.last_interrupt_ns);
	log->last_sample_ns = later(log->last_sample_ns, state->call.last_sample_ns);
	if (*explained_process(shared, task->tgid) != task->tgid)
		*explained_process(shared, task->tgid) = task->tgid;
	if (doing.state == DOING_DEAD || (!log->open && is_blocked(doing.state))) {
		log->task = 0;
		slot_release(&log_tags, thread_state->log - 1);
		thread_state->log = 0;
	} else if (!thread_state->now.file) {
		thread_state->now.file =
			note_open_file(thread_state->address, file_of_wait(thread_state));
	}
	return 0;
}

/* At each switch. `thread_state` is the next task's, and NULL if it has none or nothing is
 * explained. */
static __always_inline void take_up_log(struct cpu_state *state,
					const struct thread_state *thread_state)
{
	const struct thread_log *log = thread_state && thread_state->log
					       ? log_of(thread_state->log, thread_state->address)
					       : NULL;

	if (!log && !state->call.log)
		return;
	state->call.log = log ? thread_state->log : 0;
	state->call.began_ns = log && log->open ? log->last_began_ns : 0;
	state->call.interrupted_ns = state->call.softirq_since_ns = 0;
	state->call.last_sample_ns = state->call.last_interrupt_ns = 0;
}
