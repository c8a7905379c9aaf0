/* The samples as JSON and as metrics: the source, and each CPU's row. */
#include "base/parse.h"
#include "io/json/sections.h"
#include "model/names.h"

void codec_source(struct codec *c, const char *key, struct source *source)
{
	OBJECT;

	FIELD(name, source, name, source_names);
	FIELD(id, source, hz);
	FIELD(real, source, achieved_hz, 2);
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
	FIELD(real, cpu, hz, 2);
	FIELD(counts, cpu, samples);
	FIELD(count, cpu, missed);
	FIELD(shares, cpu, pct, true);
	if (cpu->pct.known)
		codec_real(&o, "irq_pct", &cpu->pct.irq, 2);
	FIELD(real, cpu, margin, 2);
	FIELD(counts, cpu, tick);
	FIELD(proc_stat, cpu, proc_stat);
	FIELD(count, cpu, busy_ns);
	FIELD(count, cpu, runnable_ns);
	FIELD(name, cpu, verdict, verdict_names);
	FIELD(name, cpu, cause, cause_names);
	FIELD(text, cpu, why);
	FIELD(id, cpu, suspect_tid);
	FIELD(cpu_ipi, cpu, ipi);
	if (WRITTEN_IF(cpu->nohz_full))
		FIELD(bool, cpu, nohz_full);
}

static void codec_cost(struct codec *c, const char *key, struct cost *cost)
{
	OBJECT;

	FIELD(real, cost, monitor_pct, 2);
	FIELD(real, cost, sampling_pct, 2);
	FIELD(real, cost, hooks_pct, 2);
	if (WRITTEN_IF(cost->pid > 0))
		FIELD(id, cost, pid);
}

static void codec_system(struct codec *c, const char *key, struct system *system)
{
	OBJECT;
	struct codec load = codec_array(&o, "load", &(size_t){ 3 }, &(bool){ false });

	for (size_t i = 0; i < COUNT_OF(system->load); i++)
		codec_real(&load, NULL, &system->load[i], 2);
	FIELD(count, system, switches);
	FIELD(count, system, forks);
	if (WRITTEN_IF(system->irq_accounting))
		FIELD(bool, system, irq_accounting);
}

static void fields(struct codec o, struct frame *frame)
{
	FIELD(cost, frame, cost);
	FIELD(system, frame, system);
	FIELD_LIST(frame, cpus, codec_cpu_row);
	codec_require(&o, "cpus", frame->cpus.n, "a list of at least one CPU");
	for (size_t i = 1; i < frame->cpus.n; i++)
		codec_require(&o, "cpus", frame->cpus.v[i - 1].cpu < frame->cpus.v[i].cpu,
			      "in rising order");
}

static void arguments(struct codec o, struct request *request)
{
	if (request->op == OP_SOURCE) {
		FIELD(name, &request->source, name, source_names);
		FIELD(id, &request->source, hz);
		FIELD(bool, request, force);
		codec_require(&o, "hz", request->source.hz == NONE || request->source.hz >= HZ_MIN,
			      "at least 11");
	}
}

static const struct metric source_info = { .name = "source_info",
					   .help = "The source of samples." };
static const struct metric rate = { .name = "sample_rate_hertz",
				    .help = "Samples a second asked of each CPU." };
static const struct metric achieved_rate = { .name = "achieved_rate_hertz",
					     .help = "Samples a second that each CPU gave." };
static const struct metric cpu_seconds = { .name = "cpu_seconds_total",
					   .help = "Time by class, as sampled." };
static const struct metric irq_seconds = {
	.name = "cpu_irq_seconds_total",
	.help = "The part of the class kernel that is in hard interrupts."
};
static const struct metric samples = { .name = "samples_total", .help = "Samples taken." };
static const struct metric missed = {
	.name = "missed_samples_total",
	.help = "Samples that were due on a busy CPU, and did not come."
};
static const struct metric runnable = {
	.name = "cpu_runnable_seconds_total",
	.help = "Time for which tasks waited before they ran on this CPU, throttling included."
};
static const struct metric margin = {
	.name = "cpu_margin_ratio", .help = "Half the 95% interval of the last interval's shares."
};
static const struct metric disagrees = { .name = "cpu_disagrees",
					 .help = "1 if sampling and /proc/stat disagree." };

static void note_cpu(struct series_set *set, const struct cpu *cpu, double seconds)
{
	int n = cpu->cpu;

	if (cpu->pct.known) {
		for (int i = 0; i < CLASS_COUNT; i++)
			series_note(set, &cpu_seconds, cpu->pct.pct[i] / 100 * seconds,
				    "cpu=\"%d\",class=\"%s\"", n, class_names[i]);
		series_note(set, &cpu_seconds, cpu->pct.unseen / 100 * seconds,
			    "cpu=\"%d\",class=\"unseen\"", n);
		series_note(set, &irq_seconds, cpu->pct.irq / 100 * seconds, "cpu=\"%d\"", n);
	}
	if (cpu->samples.known)
		series_note(set, &samples, real(counts_total(&cpu->samples)), "cpu=\"%d\"", n);
	series_note(set, &missed, real(cpu->missed), "cpu=\"%d\"", n);
	series_note(set, &runnable, real(cpu->runnable_ns) / 1e9, "cpu=\"%d\"", n);
	series_note(set, &margin, cpu->margin / 100, "cpu=\"%d\"", n);
	if (cpu->pct.known)
		series_note(set, &disagrees, cpu->verdict == VERDICT_DISAGREE, "cpu=\"%d\"", n);
}

static void metrics(struct series_set *set, const struct frame *frame)
{
	series_note(set, &source_info, 1, "source=\"%s\"",
		    name_in(source_names, frame->source.name));
	series_note(set, &rate, frame->source.hz, NO_LABELS);
	series_note(set, &achieved_rate, frame->source.achieved_hz, NO_LABELS);
	list_each(cpu, &frame->cpus)
		note_cpu(set, cpu, frame->seconds);
}

const struct io_section samples_io = { .fields = fields,
				       .arguments = arguments,
				       .metrics = metrics };
