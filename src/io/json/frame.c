/* A frame as JSON, with its CPUs and tasks. */
#include "io/json/codec.h"
#include "model/names.h"

#define TASK_CPUS_MAX 64

void codec_source(struct codec *c, const char *key, struct source *source)
{
	OBJECT;

	FIELD(name, source, name, source_names);
	FIELD(id, source, hz);
	FIELD(real, source, achieved_hz, 2);
}

struct codec codec_settings(struct codec *c, const char *key, struct settings *settings)
{
	OBJECT;

	FIELD(real, settings, delay, 3);
	FIELD(id, settings, hz);
	FIELD(text, settings, cpus);
	FIELD(text, settings, from);
	FIELD(text, settings, to);
	FIELD(mask, settings, reasons, reason_names);
	FIELD(bool, settings, stream);
	FIELD(mask, settings, kinds, event_names);
	FIELD(count, settings, ring_size);
	FIELD(bool, settings, audit);
	FIELD(bool, settings, cmdlines);
	return o;
}

static void codec_ipi_counts(struct codec o, struct ipi_counts *counts)
{
	FIELD(count, counts, raise);
	FIELD(count, counts, entry);
	FIELD(count, counts, exit);
}

static void codec_cpu_ipi(struct codec *c, const char *key, struct cpu_ipi *ipi)
{
	OBJECT;

	codec_ipi_counts(o, &ipi->all);

	struct codec reasons = codec_object(&o, "by_reason", NULL);

	for (int i = 0; i < REASON_COUNT; i++)
		codec_ipi_counts(codec_object(&reasons, reason_names[i], NULL), &ipi->by_reason[i]);
	FIELD(count, ipi, merged);
	FIELD(count, ipi, avoided);
	FIELD(count, ipi, handler_ns);
}

static void codec_proc_stat(struct codec *c, const char *key, struct proc_stat *stat)
{
	struct codec o = codec_object(c, key, &stat->known);

	for (int i = 0; o.node && i < STAT_COLUMNS; i++)
		codec_count(&o, stat_names[i], &stat->column[i]);
}

static void codec_cpu_row(struct codec *c, const char *key, struct cpu *cpu)
{
	OBJECT;

	FIELD(some_cpu, cpu, cpu);
	FIELD(bool, cpu, online);
	if (WRITTEN_IF(cpu->unsampled != NONE))
		FIELD(name, cpu, unsampled, unsampled_names);
	FIELD(counts, cpu, samples);
	FIELD(count, cpu, missed);
	FIELD(shares, cpu, pct, true);
	FIELD(real, cpu, margin, 2);
	FIELD(counts, cpu, tick);
	FIELD(proc_stat, cpu, proc_stat);
	FIELD(count, cpu, busy_ns);
	FIELD(name, cpu, verdict, verdict_names);
	FIELD(name, cpu, cause, cause_names);
	FIELD(text, cpu, why);
	FIELD(id, cpu, suspect_tid);
	FIELD(cpu_ipi, cpu, ipi);
	if (WRITTEN_IF(cpu->nohz_full))
		FIELD(bool, cpu, nohz_full);
}

static void codec_task_cpus(struct codec o, struct task *task)
{
	int_list first = { task->cpus.v, MIN(task->cpus.n, TASK_CPUS_MAX) };

	CODEC_LIST(&o, "cpus", o.in ? &task->cpus : &first, codec_some_cpu);
	if (!o.in && first.n < task->cpus.n)
		codec_count(&o, "cpus_rest", &(uint64_t){ task->cpus.n - first.n });
}

static void codec_task(struct codec *c, const char *key, struct task *task)
{
	OBJECT;

	FIELD(name, task, kind, task_kind_names);
	FIELD(id, task, pid);
	FIELD(id, task, tid);
	FIELD(instant, task, start_ns);
	FIELD(id, task, ppid);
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
	FIELD(count, task, exited);
	FIELD(counts, task, samples);
	FIELD(shares, task, pct, false);
	FIELD(real, task, margin, 2);
	FIELD(count, task, ipi_raised);
	FIELD(count, task, ipi_received);
	FIELD(count, task, utime_ns);
	FIELD(count, task, stime_ns);
	FIELD(count, task, runtime_ns);
	FIELD(count, task, total_ns);
	if (WRITTEN_IF(task->process_ns != UNKNOWN))
		FIELD(count, task, process_ns);
}

static void codec_cost(struct codec *c, const char *key, struct cost *cost)
{
	OBJECT;

	FIELD(real, cost, monitor_pct, 2);
	FIELD(real, cost, sampling_pct, 2);
}

static void codec_system(struct codec *c, const char *key, struct system *system)
{
	OBJECT;
	struct codec load = codec_array(&o, "load", &(size_t){ 3 }, &(bool){ false });

	for (size_t i = 0; i < COUNT_OF(system->load); i++)
		codec_real(&load, NULL, &system->load[i], 2);
	FIELD(count, system, switches);
	FIELD(count, system, forks);
}

void codec_full_tables(struct codec o, uint64_t *full)
{
	for (int table = 0; table < TABLE_COUNT; table++)
		if (WRITTEN_IF(full[table] != UNKNOWN))
			codec_count(&o, table_words[table].field, &full[table]);
}

static void codec_loss(struct codec *c, const char *key, struct loss *loss)
{
	OBJECT;

	FIELD(count, loss, throttled);
	FIELD(count, loss, skipped);
	FIELD(count, loss, recursion);
	FIELD(count, loss, table_full);
	FIELD(count, loss, ipi_unseen);
	FIELD(count, loss, unexplained);
	if (WRITTEN_IF(loss->unread != UNKNOWN))
		FIELD(count, loss, unread);
	codec_full_tables(o, loss->full);
}

static void codec_span_name(struct codec *c, const char *key, struct span *span)
{
	codec_text(c, key, &span->name);
}

static void check_frame(struct codec o, struct frame *frame)
{
	codec_require(&o, "seconds", frame->seconds > 0, "above 0");
	codec_require(&o, "start_ns and end_ns",
		      frame->start_ns != NO_TIME && frame->end_ns != NO_TIME, "given");
	codec_require(&o, "cpus", frame->cpus.n, "a list of at least one CPU");
	for (size_t i = 1; i < frame->cpus.n; i++)
		codec_require(&o, "cpus", frame->cpus.v[i - 1].cpu < frame->cpus.v[i].cpu,
			      "in rising order");
	codec_require(&o, "rings and spans", frame->rings.n <= 1024 && frame->spans.n <= 1024,
		      "lists of at most 1,024");
	list_each(span, &frame->spans)
		span->seconds = span->seconds > 0 ? span->seconds : frame->seconds;
}

void codec_frame(struct codec o, struct frame *frame)
{
	FIELD(count, frame, seq);
	FIELD(date, frame, time);
	FIELD(instant, frame, start_ns);
	FIELD(instant, frame, end_ns);
	FIELD(real, frame, seconds, 9);
	FIELD(bool, frame, partial);
	FIELD(bool, frame, late);
	if (WRITTEN_IF(frame->notice))
		FIELD(text, frame, notice);
	FIELD(source, frame, source);

	struct codec settings = FIELD(settings, frame, settings);

	if (!o.in)
		CODEC_LIST(&settings, "spans", &frame->spans, codec_span_name);
	FIELD(cost, frame, cost);
	FIELD(system, frame, system);
	FIELD_LIST(frame, cpus, codec_cpu_row);
	FIELD_LIST(frame, tasks, codec_task);
	FIELD(counts, frame, filtered);
	FIELD(counts, frame, unattributed);
	FIELD(count, frame, exits);
	FIELD(ipi, frame, ipi);
	FIELD_LIST(frame, rings, codec_ring);
	FIELD(loss, frame, loss);
	FIELD_LIST(frame, spans, codec_span);
	if (o.in)
		check_frame(o, frame);
}
