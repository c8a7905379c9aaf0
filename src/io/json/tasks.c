/* The tasks as JSON. They have no metrics, since each would be a series of its own. */
#include "io/json/sections.h"

#define TASK_CPUS_MAX 64 /* that are listed for one task */

static void codec_task_cpus(struct codec o, struct task *task)
{
	int_list first = { task->cpus.v, MIN(task->cpus.n, TASK_CPUS_MAX) };

	CODEC_LIST(&o, "cpus", o.in ? &task->cpus : &first, codec_some_cpu);
	if (!o.in && first.n < task->cpus.n)
		codec_count(&o, "cpus_rest", &(uint64_t){ task->cpus.n - first.n });
}

/* They are there only while they are measured. */
static void codec_task_resources(struct codec o, struct task *task)
{
	if (o.in) {
		task->has_network = json_object_object_get(o.node, "sent_bytes");
		task->has_growth = json_object_object_get(o.node, "growth_bytes");
	}
	if (task->has_network) {
		FIELD(amount, task, received_bytes);
		FIELD(amount, task, sent_bytes);
	}
	if (task->has_growth)
		FIELD(change, task, growth_bytes);
}

/*
 * Fields that most rows lack are left out where they say nothing, as these rows are most of a
 * frame.
 */
static void codec_task(struct codec *c, const char *key, struct task *task)
{
	OBJECT;

	FIELD(name, task, kind, task_kind_names);
	FIELD(id, task, pid);
	FIELD(id, task, tid);
	FIELD(instant, task, start_ns);
	FIELD(id, task, ppid);
	if (WRITTEN_IF(task->ancestor > 0))
		FIELD(id, task, ancestor);
	FIELD(integer, task, uid, UINT32_MAX);
	FIELD(text, task, user);
	FIELD_CHARS(task, comm);
	if (WRITTEN_IF(strcmp(task->comm, task->process) != 0))
		FIELD_CHARS(task, process);
	if (o.in && !task->process[0])
		memcpy(task->process, task->comm, COMM_SIZE);
	if (WRITTEN_IF(task->cmdline))
		FIELD(text, task, cmdline);
	FIELD(text, task, cgroup);
	FIELD_CHARS(task, state);
	FIELD(id, task, prio);
	FIELD(cpu, task, last_cpu);
	codec_task_cpus(o, task);
	if (WRITTEN_IF(task->kthread))
		FIELD(bool, task, kthread);
	if (WRITTEN_IF(task->threads))
		FIELD(bool, task, threads);
	if (WRITTEN_IF(task->command && !task->descendant))
		FIELD(bool, task, command);
	if (WRITTEN_IF(task->descendant))
		FIELD(bool, task, descendant);
	if (WRITTEN_IF(task->asleep))
		FIELD(bool, task, asleep);
	FIELD(id, task, thread_count);
	FIELD(count, task, exited);
	FIELD(counts, task, samples);
	FIELD(shares, task, pct, false);
	if (WRITTEN_IF(task->pct.irq > 0))
		codec_real(&o, "irq_pct", &task->pct.irq, 2);
	if (o.in && isnan(task->pct.irq))
		task->pct.irq = 0;
	FIELD(real, task, margin, 2);
	if (WRITTEN_IF(task->design_effect > 1 && counts_total(&task->samples)))
		FIELD(real, task, design_effect, 2);
	FIELD(count, task, ipi_raised);
	FIELD(count, task, ipi_received);
	FIELD(count, task, utime_ns);
	FIELD(count, task, stime_ns);
	FIELD(count, task, runtime_ns);
	FIELD(count, task, runnable_ns);
	FIELD(count, task, rss_bytes);
	FIELD(count, task, read_bytes);
	FIELD(count, task, write_bytes);
	codec_task_resources(o, task);
	FIELD(count, task, total_ns);
	if (WRITTEN_IF(task->process_ns != UNKNOWN))
		FIELD(count, task, process_ns);
}

static void codec_memory(struct codec *c, const char *key, struct memory *memory)
{
	struct codec o = codec_object(c, key, &memory->known);

	if (!o.node)
		return;
	codec_count(&o, "total_bytes", &memory->total);
	codec_count(&o, "available_bytes", &memory->available);
	codec_count(&o, "swap_total_bytes", &memory->swap_total);
	codec_count(&o, "swap_free_bytes", &memory->swap_free);
}

static void codec_lifetime(struct codec *c, const char *key, struct lifetime *lifetime)
{
	OBJECT;

	FIELD(id, lifetime, pid);
	FIELD(id, lifetime, ppid);
	FIELD_CHARS(lifetime, comm);
	FIELD(text, lifetime, cmdline);
	FIELD(instant, lifetime, start_ns);
	FIELD(instant, lifetime, end_ns);
	FIELD(count, lifetime, runtime_ns);
}

static void fields(struct codec o, struct frame *frame)
{
	FIELD_LIST(frame, tasks, codec_task);
	FIELD(counts, frame, filtered);
	FIELD(counts, frame, unattributed);
	FIELD(count, frame, exits);
	if (WRITTEN_IF(frame->settings.sleepers))
		FIELD(amount, frame, sleepers_rest);
	if (WRITTEN_IF(frame->children_of.n))
		FIELD_LIST(frame, children_of, codec_id);
	FIELD(memory, frame, memory);
	if (WRITTEN_IF(frame->lifetimes.rows.n)) {
		CODEC_LIST(&o, "lifetimes", &frame->lifetimes.rows, codec_lifetime);
		codec_amount(&o, "lifetimes_rest", &frame->lifetimes.rest);
	}
}

static void arguments(struct codec o, struct request *request)
{
	if (request->op == OP_SLEEPERS) {
		codec_require(&o, "sleepers", request->settings.sleepers != NONE, "given");
	} else if (request->op == OP_PREFER) {
		FIELD(integer, &request->preference, uid, UINT32_MAX);
		FIELD_CHARS(&request->preference, user);
		FIELD_CHARS(&request->preference, name);
		FIELD(bool, &request->preference, within_cgroup);
	}
}

const struct io_section tasks_io = { .fields = fields, .arguments = arguments };
