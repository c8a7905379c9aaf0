#include "report/samples.h"

#include "base/cpuset.h"
#include "model/names.h"
#include "stats/verdict.h"

struct line report_source(struct source source)
{
	struct line line = { "" };

	say(line, "%s", name_in(source_names, source.name));
	if (source.hz != NONE)
		say(line, " %d Hz", source.hz);
	return line;
}

struct line report_achieved(const struct frame *frame, struct source source)
{
	struct line line = { "" };
	uint64_t missed = frame_all_cpus(frame).missed;

	if (!source_equal(source, frame->source) || isnan(frame->source.achieved_hz))
		return line;
	say(line, " (got %.0f", frame->source.achieved_hz);
	if (missed && missed != UNKNOWN)
		say(line, ", missed %s", brief_count(real(missed)).s);
	say(line, ")");
	return line;
}

struct line report_cost(const struct frame *frame)
{
	struct line line = { "" };

	say(line, "cost %s+%s%%", brief_percent(frame->cost.monitor_pct).s,
	    brief_percent(frame->cost.sampling_pct).s);
	return line;
}

struct line report_settings(const struct settings *settings)
{
	struct line line = { "" };
	char names[64];

	if (settings->stream)
		say(line, "  stream on");
	if (settings->cpus)
		say(line, "  cpus %s", settings->cpus);
	if (settings->from)
		say(line, "  from %s", settings->from);
	if (settings->to)
		say(line, "  to %s", settings->to);
	if (settings->reasons != ALL_REASONS)
		say(line, "  reason %s",
		    names_of_mask(reason_names, settings->reasons, names, sizeof(names)));
	return line;
}

struct line report_alarm(const struct frame *frame)
{
	const struct cpu *worst = verdict_worst(frame);
	struct line line = { "" };

	if (worst)
		say(line, "cpu%d: %s", worst->cpu,
		    worst->why ? worst->why : name_in(cause_names, worst->cause));
	return line;
}

struct line report_verdicts(const struct frame *frame)
{
	struct line line = { "" };
	size_t agreeing = 0;
	const char *doubt = NULL;

	list_each(cpu, &frame->cpus) {
		agreeing += cpu->verdict == VERDICT_AGREE;
		doubt = doubt || cpu->verdict == VERDICT_AGREE ? doubt : cpu->why;
	}
	if (agreeing == frame->cpus.n)
		say(line, "Sampling and /proc/stat agree on every CPU");
	else if (agreeing || !doubt)
		say(line, "Sampling and /proc/stat agree on %zu of %zu CPUs; 2 shows the rest",
		    agreeing, frame->cpus.n);
	else
		say(line, "No verdict: %s", doubt);
	return line;
}

struct line report_skipped(struct traffic skipped)
{
	struct line line = { "" };

	say(line, "%llu frames", (unsigned long long)skipped.frames);
	if (skipped.events)
		say(line, " and %llu events", (unsigned long long)skipped.events);
	say(line, " skipped: the reader or the link was too slow");
	return line;
}

struct line report_full_tables(uint64_t total, const uint64_t *by_table)
{
	struct line line = { "" };

	for (int table = 0; table < TABLE_COUNT; table++)
		if (real(by_table[table]) > 0)
			say(line, "%s%s table full: %s counts have no row (%s)",
			    line.s[0] ? "; " : "", table_words[table].name,
			    brief_count(real(by_table[table])).s, table_words[table].remedy);
	/* Not every recording says which. */
	if (!line.s[0] && real(total) > 0)
		say(line, "table full: %s counts have no row", brief_count(real(total)).s);
	return line;
}

struct line report_event(const struct event *event)
{
	struct line line = { "" };
	struct cpuset targets = { 0 };
	char list[160], comm[4 * COMM_SIZE];

	if (event->cpu == NONE) {
		say(line,
		    "%20s--- %llu events went by unseen: the log was held, or the link slow ---",
		    "", (unsigned long long)event->lost);
		return line;
	}
	say(line, "%13.6f %4d  ", (double)event->ns / 1e9, event->cpu);
	if (event->kind == EVENT_GAP) {
		say(line, "--- gap: %llu events dropped, until %.6f ---",
		    (unsigned long long)event->lost, (double)event->until_ns / 1e9);
		return line;
	}
	say(line, "%-6s %-8s %7s ", name_in(event_names, event->kind),
	    event->kind == EVENT_SAMPLE ? name_in(class_names, event->class)
					: name_in(reason_names, event->reason),
	    event->tid == NONE ? "-" : brief_id(event->tid).s);

	int width = text_fit_marked(comm, sizeof(comm), event->comm, COMM_SIZE - 1);

	say(line, "%s", comm);
	if (event->kind == EVENT_RAISE) {
		list_each(cpu, &event->to)
			cpuset_add(&targets, *cpu);
		say(line, "%*sto %s%s", COMM_SIZE - width, "",
		    cpuset_format(&targets, list, sizeof(list)),
		    event->context == CONTEXT_IRQ   ? " (irq)"
		    : event->context == CONTEXT_OWN ? " (own)"
						    : "");
	} else if (event->since_raise_ns != UNKNOWN) {
		say(line, "%*s%s after raise", COMM_SIZE - width, "",
		    brief_duration(real(event->since_raise_ns)).s);
	}
	return line;
}

static struct cpu cpu_at(const struct frame *frame, size_t index)
{
	return index ? frame->cpus.v[index - 1] : frame_all_cpus(frame);
}

static void cpu_row(const struct table *table, size_t index, struct cells *out)
{
	struct cpu cpu = cpu_at(table->frame, index);
	struct split split = shares_split(&cpu.pct);

	cell_cpu(out, cpu.cpu);
	for (int i = 0; i < SPLIT_COUNT; i++)
		cell_percent(out, split.pct[i]);
	cell_percent(out, cpu.pct.known ? cpu.pct.unseen : NAN);
	cell_percent(out, cpu.margin);
	cell_text(out, brief_count(real(cpu.missed)).s);
	cell_rate(out, table->frame, cpu.ipi.all.raise);
	cell_rate(out, table->frame, cpu.ipi.all.entry);
	cell_rate(out, table->frame, cpu.ipi.all.exit);
	cell_text(out, cpu.verdict == VERDICT_DISAGREE ? "!" : unsampled_in_words(cpu.unsampled));
}

struct table report_cpus(const struct frame *frame)
{
	static const struct column columns[] = {
		{ "CPU", 4, 0 },     { "user", 6, 0 },	 { "kern", 6, 0 },   { "idle", 6, 0 },
		{ "unseen", 6, 0 },  { "±", 5, 0 },	 { "missed", 6, 0 }, { "raise/s", 8, 0 },
		{ "entry/s", 8, 0 }, { "exit/s", 8, 0 }, { "", -1, 0 },
	};

	return TABLE("CPUs", columns, frame->cpus.n + 1, cpu_row, frame, NULL);
}

static void cells_of_shares(struct cells *out, const struct shares *shares, double margin)
{
	struct split split = shares_split(shares);

	for (int i = 0; i < SPLIT_IDLE; i++)
		cell_share(out, split.pct[i], margin > 10 ? margin : 0);
	cell_percent(out, split.pct[SPLIT_IDLE]);
	cell_percent(out, margin);
	cell_tone(out, TONE_FAINT);
}

static void cells_of_vmstat(struct cells *out, const struct proc_stat *stat)
{
	struct vmstat vmstat = proc_stat_vmstat(stat);
	const double columns[] = { vmstat.us, vmstat.sy, vmstat.id, vmstat.wa, vmstat.st };

	for (size_t i = 0; i < COUNT_OF(columns); i++)
		cell_text(out, brief_count(round(columns[i])).s);
}

static void compare_row(const struct table *table, size_t index, struct cells *out)
{
	const struct header *header = table->data;
	const struct frame *frame = table->frame;
	struct cpu cpu = cpu_at(frame, index);
	struct witnesses witnesses = { 0 };
	double tick_margin;

	/* The total is of the sampled CPUs, so that all three witnesses speak of the same ones. */
	if (index)
		witnesses_add(&witnesses, &cpu, frame->seconds);
	else
		list_each(each, &frame->cpus)
			if (each->pct.known || !cpu.pct.known)
				witnesses_add(&witnesses, each, frame->seconds);

	struct shares tick = witnesses_tick(&witnesses, header->tick_hz, &tick_margin);

	cell_cpu(out, cpu.cpu);
	cells_of_shares(out, &cpu.pct, cpu.margin);
	cells_of_shares(out, &tick, tick_margin);
	cells_of_vmstat(out, &witnesses.proc_stat);
	cell_percent(out, 100 * witnesses.busy_seconds / witnesses.scheduled_seconds);
	cell_add(out, "%s %s", cpu.verdict == NONE ? "" : name_in(verdict_names, cpu.verdict),
		 cpu.cause == NONE ? "" : name_in(cause_names, cpu.cause));
	cell_tone(out, cpu.verdict == VERDICT_DISAGREE ? TONE_WARNING : TONE_PLAIN);
}

struct table report_compare(const struct frame *frame, const struct header *header)
{
	static const struct column columns[] = {
		{ "CPU", 4, 0 }, { "user", 5, 0 },  { "kern", 5, 0 },  { "idle", 4, 3 },
		{ "±", 4, 0 },	 { "t.usr", 5, 0 }, { "t.krn", 5, 0 }, { "t.idl", 5, 4 },
		{ "±", 4, 1 },	 { "us", 3, 0 },    { "sy", 3, 0 },    { "id", 3, 0 },
		{ "wa", 3, 1 },	 { "st", 3, 1 },    { "run", 5, 2 },   { "verdict", -19, 0 },
	};

	return TABLE("Sampled, at the tick (t.), by /proc/stat as vmstat has it, and run time",
		     columns, frame->cpus.n + 1, compare_row, frame, header);
}

/* The newest first, so that a short table shows what was just tried. */
static void run_row(const struct table *table, size_t index, struct cells *out)
{
	const struct run *run = (const struct run *)table->data + table->rows - 1 - index;
	struct witnesses witnesses = run_witnesses(run);
	struct shares shares = average_shares(&witnesses.sampled);

	cell_text(out, report_source(run->source).s);
	cell_add(out, "%.1f", run->seconds);
	cells_of_shares(out, &shares, average_margin(&witnesses.sampled));
	cells_of_vmstat(out, &witnesses.proc_stat);
}

struct table report_runs(const struct history *history)
{
	static const struct column columns[] = {
		{ "source", -16, 0 }, { "seconds", 8, 1 }, { "user", 6, 0 }, { "kern", 6, 0 },
		{ "idle", 6, 2 },     { "±", 5, 0 },	   { "us", 6, 1 },   { "sy", 3, 1 },
		{ "id", 3, 2 },	      { "wa", 3, 3 },	   { "st", 3, 3 },
	};

	return TABLE("Totals", columns, history->runs.n, run_row, NULL, history->runs.v);
}

struct line report_task_witnesses(const struct task *task, const struct frame *frame)
{
	struct split split = shares_split(&task->pct);
	struct line line = { "" };

	say(line, "user %s kern %s ±%s   utime %s stime %s   run time %s",
	    brief_percent(split.pct[SPLIT_USER]).s, brief_percent(split.pct[SPLIT_KERNEL]).s,
	    brief_percent(task->margin).s, brief_percent(frame_rate(frame, task->utime_ns) / 1e7).s,
	    brief_percent(frame_rate(frame, task->stime_ns) / 1e7).s,
	    brief_percent(frame_rate(frame, task->runtime_ns) / 1e7).s);
	return line;
}
