#include "report/samples.h"

#include "model/names.h"
#include "report/status.h"
#include "report/tasks/rows.h"
#include "stats/shares.h"
#include "stats/verdict.h"
#include "stats/witnesses.h"

/* A recording holds its reasons as they were said, so their advice is known by its first words. */
static bool names_a_key(const char *sentence)
{
	static const char *const openings[] = { "Confirm with",	  "Go back to",
						"Lower the rate", "Sample it with",
						"Settle it with", "Wait, or" };

	for (size_t i = 0; i < COUNT_OF(openings); i++)
		if (!strncmp(sentence, openings[i], strlen(openings[i])))
			return true;
	return false;
}

struct line report_why(const struct cpu *cpu, bool with_keys)
{
	const char *why = cpu->cause == CAUSE_SAME_CLOCK ? VERDICT_SAME_CLOCK
			  : cpu->why			 ? cpu->why
							 : "";
	struct line line = { "" };

	for (const char *end; *why; why = end + (*end ? strlen(". ") : 0)) {
		end = strstr(why, ". ") ? strstr(why, ". ") : why + strlen(why);
		if (with_keys || !names_a_key(why))
			say(line, "%s%.*s", line.s[0] ? ". " : "", (int)(end - why), why);
	}
	return line;
}

struct line report_alarm(const struct cpu *cpu, bool with_keys)
{
	struct line line = { "" };

	if (cpu)
		say(line, "cpu%d: %s", cpu->cpu,
		    cpu->why ? report_why(cpu, with_keys).s : name_in(cause_names, cpu->cause));
	return line;
}

struct line report_verdicts(const struct frame *frame, bool with_keys)
{
	struct line line = { "" };
	const struct cpu *doubted = NULL;
	size_t agreeing = 0;

	list_each(cpu, &frame->cpus) {
		agreeing += cpu->verdict == VERDICT_AGREE;
		if (!doubted && cpu->verdict != VERDICT_AGREE && cpu->why)
			doubted = cpu;
	}
	if (agreeing == frame->cpus.n)
		say(line, "Sampling and /proc/stat agree on every CPU");
	else if (agreeing || !doubted)
		say(line, "Sampling and /proc/stat agree on %zu of %zu CPUs; 2 shows the rest",
		    agreeing, frame->cpus.n);
	else
		say(line, "%s%s", doubted->cause == CAUSE_SAME_CLOCK ? "" : "No verdict: ",
		    report_why(doubted, with_keys).s);
	return line;
}

/* Row 0 is the whole machine. */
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

/* User, kernel, idle and the margin. `due` counts the samples that an idle CPU does not give too.
 */
static void cells_of_shares(struct cells *out, const struct shares *shares, double margin,
			    double due)
{
	struct split split = shares_split(shares);

	for (int i = 0; i < SPLIT_IDLE; i++)
		cell_share(out, split.pct[i], due < FEW_SAMPLES);
	cell_percent(out, split.pct[SPLIT_IDLE]);
	cell_percent(out, margin);
	cell_tone(out, TONE_FAINT);
}

/* In whole percent, as vmstat prints them. */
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
	cells_of_shares(out, &cpu.pct, cpu.margin, witnesses.seconds * frame_cpu_hz(frame, &cpu));
	cells_of_shares(out, &tick, tick_margin, witnesses.tick_seconds * header->tick_hz);
	cells_of_vmstat(out, &witnesses.proc_stat);
	cell_percent(out, 100 * witnesses.busy_seconds / witnesses.scheduled_seconds);
	cell_add(out, "%s %s", cpu.verdict == NONE ? "" : name_in(verdict_names, cpu.verdict),
		 cpu.cause == NONE ? "" : name_in(cause_names, cpu.cause));
	cell_tone(out, cpu.verdict == VERDICT_DISAGREE ? TONE_WARNING : TONE_PLAIN);
}

struct table report_compare(const struct frame *frame, const struct header *header)
{
	static const struct column columns[] = {
		{ "CPU", 4, 0 },   [COMPARE_SAMPLES] = { "user", 5, 0 },
		{ "kern", 5, 0 },  { "idle", 4, 3 },
		{ "±", 4, 0 },	   [COMPARE_TICK] = { "t.usr", 5, 0 },
		{ "t.krn", 5, 0 }, { "t.idl", 5, 4 },
		{ "±", 4, 1 },	   [COMPARE_PROC_STAT] = { "us", 3, 0 },
		{ "sy", 3, 0 },	   { "id", 3, 0 },
		{ "wa", 3, 1 },	   { "st", 3, 1 },
		{ "run", 5, 2 },   { "verdict", -19, 0 },
	};

	return TABLE("Sampled, at the tick (t.), by /proc/stat as vmstat has it, and run time",
		     columns, frame->cpus.n + 1, compare_row, frame, header);
}

/* The newest first, so that a short table shows what was just tried. */
static void run_row(const struct table *table, size_t index, struct cells *out)
{
	const struct frame_sum *sums = table->data;
	const struct frame *totals = &sums[table->rows - 1 - index].frame;
	struct average sampled = { 0 };
	struct proc_stat stat = { 0 };

	/*
	 * /proc/stat is taken of the sampled CPUs, so that both witnesses speak of the same ones.
	 */
	list_each(cpu, &totals->cpus) {
		average_add(&sampled, &cpu->pct, cpu->margin, cpu->summed_seconds);
		if (cpu->pct.known || totals->source.name == SOURCE_NONE)
			proc_stat_add(&stat, &cpu->proc_stat);
	}

	struct shares shares = average_shares(&sampled);
	struct cpu all = frame_all_cpus(totals);

	cell_text(out, report_source(totals->source).s);
	cell_add(out, "%.1f", totals->seconds);
	cell_text(out, brief_count(totals->source.achieved_hz).s);
	cells_of_shares(out, &shares, average_margin(&sampled),
			sampled.seconds * frame_cpu_hz(totals, &all));
	cells_of_vmstat(out, &stat);
}

struct table report_runs(const struct history *history)
{
	static const struct column columns[] = {
		{ "source", -16, 0 }, { "seconds", 8, 1 }, { "samples/s", 9, 4 }, { "user", 6, 0 },
		{ "kern", 6, 0 },     { "idle", 6, 2 },	   { "±", 5, 0 },	  { "us", 6, 1 },
		{ "sy", 3, 1 },	      { "id", 3, 2 },	   { "wa", 3, 3 },	  { "st", 3, 3 },
	};

	return TABLE("Totals", columns, history->totals.n, run_row, NULL, history->totals.v);
}

struct line report_task_witnesses(const struct task *task, const struct frame *frame)
{
	struct split split = shares_split(&task->pct);
	struct line line = { "" };

	say(line,
	    "ran %s%% of a CPU; sampled user %s%% kern %s%% ±%s; by the tick user %s%% kern %s%%",
	    brief_percent(frame_rate(frame, task->runtime_ns) / 1e7).s,
	    brief_percent(split.pct[SPLIT_USER]).s, brief_percent(split.pct[SPLIT_KERNEL]).s,
	    brief_percent(shares_busy(&task->pct) * shares_split_reach(task)).s,
	    brief_percent(frame_rate(frame, task->utime_ns) / 1e7).s,
	    brief_percent(frame_rate(frame, task->stime_ns) / 1e7).s);
	return line;
}

static void write_frame(struct sheet *sheet, const struct frame *frame)
{
	entry_list rows = rows_build(sheet->listing, frame, &sheet->arena);

	sheet_titled_table(sheet, report_compare(frame, sheet->header));
	list_each(cpu, &frame->cpus)
		if (cpu->why)
			sheet_line(sheet, arena_printf(&sheet->arena, "cpu%d: ", cpu->cpu),
				   report_why(cpu, false).s);
	/* As on the screen, the first task; with -p, all that were named. */
	for (size_t i = 0; i < (sheet->listing->filter.pids.n ? rows.n : MIN(rows.n, 1)); i++)
		sheet_line(sheet, "task ",
			   arena_printf(&sheet->arena, "%s: %s", entry_name(&rows.v[i]),
					report_task_witnesses(&rows.v[i].task, frame).s));
}

static const char *tell(const struct finding *finding, struct audience audience)
{
	return arena_strdup(audience.arena, report_alarm(finding->evidence, audience.has_keys).s);
}

const struct report compare_report = { .tell = tell, .name = "compare", .write = write_frame };
