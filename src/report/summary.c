#include "report/summary.h"

#include <limits.h>

#include "model/names.h"
#include "report/resources/io.h"
#include "report/resources/memory.h"
#include "report/samples.h"
#include "report/spans/spans.h"
#include "report/stacks.h"
#include "report/status.h"
#include "report/waits.h"
#include "report/why/why.h"
#include "report/noise.h"

/* With these, the summary of a build fits a screen of 80 by 24. */
#define LIST_LINES 11 /* of programs, processes and functions together */
#define PROGRAMS_SHOWN 4
#define PROCESSES_SHOWN 3
#define SENDERS_SHOWN 2
#define ARGUMENTS_WIDTH 56
#define NOTABLE_PART 0.03 /* of the run time; our own samples alone take less in interrupts */

static void write_seconds(FILE *out, double seconds)
{
	if (isnan(seconds))
		fprintf(out, " %10s", "-");
	else
		fprintf(out, " %9.3fs", seconds);
}

static void write_estimate(FILE *out, const char *name, struct estimate estimate, double rusage)
{
	fprintf(out, "  %-8s", name);
	write_seconds(out, estimate.seconds);
	write_seconds(out, estimate.margin);
	write_seconds(out, rusage);
	fputc('\n', out);
}

/* A count in full, where brief_count() would round it. */
static struct brief exactly(uint64_t count)
{
	return count > LONG_MAX ? (struct brief){ "-" } : brief_id((long)count);
}

static int most_sent_first(const void *a, const void *b)
{
	return COMPARE(((const struct sender *)b)->count, ((const struct sender *)a)->count);
}

/* The few that sent most, on one line; -J has them all. */
static void write_raised(struct sheet *sheet, const struct summary *summary)
{
	sender_list senders = summary->senders;
	struct line line = { "" };
	FILE *out = sheet->out;
	uint64_t listed = 0, others = 0;

	list_detach(&sheet->arena, &senders);
	list_sort(&senders, most_sent_first);
	say(line, "IPIs raised %s", exactly(summary->ipi_raised).s);
	list_each(sender, &senders) {
		listed += sender->count;
		if (sender - senders.v >= SENDERS_SHOWN)
			others += sender->count;
		else
			say(line, "%c %s %s%s%s", sender == senders.v ? ':' : ',',
			    exactly(sender->count).s, name_in(reason_names, sender->reason),
			    sender->function ? " " : "", sender->function ? sender->function : "");
	}
	if (others)
		say(line, ", %s others", exactly(others).s);
	sheet_line(sheet, "  ", line.s);
	if (real(summary->senders_rest) > 0)
		fprintf(out,
			"    %s more, which the IPI filters left out or a table had no room for\n",
			exactly(summary->senders_rest).s);
	else if (summary->senders_rest == UNKNOWN && summary->ipi_raised != UNKNOWN &&
		 listed != summary->ipi_raised)
		fputs("    in this recording the list is of the busiest senders that had the "
		      "command's names\n",
		      out);
}

static void write_program(struct sheet *sheet, double seconds, double pct, const char *name)
{
	fprintf(sheet->out, "    %8.3fs %5s%%  ", seconds, brief_percent(pct).s);
	sheet_line(sheet, "", name);
}

/* This and the next return how many rows they have written. */
static size_t write_programs(struct sheet *sheet, const struct summary *summary)
{
	const program_list *programs = &summary->programs;
	size_t named = programs->n > PROGRAMS_SHOWN ? PROGRAMS_SHOWN - 1 : programs->n;
	struct program rest = { .seconds = fmax(0, summary->programs_rest), .pct = 100 };

	if (programs->n)
		fputs("  programs, by run time:\n", sheet->out);
	list_each(program, programs) {
		if ((size_t)(program - programs->v) >= named) {
			rest.seconds += program->seconds;
			continue;
		}
		rest.pct -= program->pct;
		write_program(sheet, program->seconds, program->pct,
			      arena_printf(&sheet->arena, "%s ×%s", program->name,
					   exactly(program->count).s));
	}
	if (named < programs->n)
		write_program(sheet, rest.seconds, fmax(0, rest.pct),
			      arena_printf(&sheet->arena, "%zu others, which -J lists",
					   programs->n - named));
	return MIN(programs->n, PROGRAMS_SHOWN);
}

/* Such as -o or -MF, which takes the next word; -O2 and -D_GNU_SOURCE have their values. */
static bool may_take_value(const char *word)
{
	return word[0] == '-' && !strpbrk(word, "=_/0123456789");
}

/* The words after the first that are neither options nor their values: a compiler's source file. */
static const char *operands_of(const char *line, struct arena *arena)
{
	char *words = arena_strdup(arena, line), *operands = arena_alloc(arena, strlen(line) + 2),
	     *rest;
	const char *before = strtok_r(words, " ", &rest);

	for (char *word, *end = operands; before && (word = strtok_r(NULL, " ", &rest));
	     before = word)
		if (word[0] != '-' && !may_take_value(before))
			end += sprintf(end, " %s", word);
	return operands;
}

/* Of a line that is too long, the operands say most; if it seems to have none, its end does. */
static void write_arguments(struct sheet *sheet, const struct ended_process *process)
{
	const char *line = process->cmdline ? process->cmdline : process->comm;
	const char *operands = operands_of(line, &sheet->arena);
	char end[CELL_SIZE];

	if (text_width(line) <= ARGUMENTS_WIDTH) {
		sheet_line(sheet, "", line);
		return;
	}
	text_fit_end(end, sizeof(end),
		     *operands ? arena_printf(&sheet->arena, "...%s", operands) : line,
		     ARGUMENTS_WIDTH - text_width(process->comm) - 1);
	sheet_text(sheet, process->comm);
	fprintf(sheet->out, " %s\n", end);
}

static size_t write_processes(struct sheet *sheet, const struct ended_processes *ended)
{
	size_t shown = MIN(ended->longest.n, PROCESSES_SHOWN);

	if (shown)
		fputs("  longest processes, with their run time and wall time:\n", sheet->out);
	for (const struct ended_process *process = ended->longest.v;
	     shown && process < ended->longest.v + shown; process++) {
		fprintf(sheet->out, "    %8.3fs %6s  ", real(process->runtime_ns) / 1e9,
			brief_duration(real(process->wall_ns)).s);
		write_arguments(sheet, process);
	}
	if (ended->lost)
		fprintf(sheet->out,
			"    %s execs and exits came too fast to be seen, so a longer one may be "
			"missing\n",
			exactly(ended->lost).s);
	return shown;
}

static void write_times(struct sheet *sheet, const struct summary *summary)
{
	FILE *out = sheet->out;

	fprintf(out, "  exit status %d after %.3fs, source %s, %llu samples\n",
		summary->exit_status, summary->seconds, report_source(summary->source).s,
		(unsigned long long)counts_total(&summary->samples));
	fprintf(out, "  %-8s %10s %10s %10s\n", "", "sampled", "95% margin", "getrusage");
	write_estimate(out, "user", summary->user, summary->rusage_user);
	write_estimate(out, "kernel", summary->kernel, summary->rusage_system);
	if (summary->guest.seconds > 0)
		write_estimate(out, "guest", summary->guest, NAN);
	if (summary->interrupts.seconds > NOTABLE_PART * summary->runtime)
		write_estimate(out, "irq", summary->interrupts, NAN);
	sheet_paragraph(
		sheet, "  ",
		arena_printf(
			&sheet->arena, "verdict: %s%s%s", name_in(verdict_names, summary->verdict),
			summary->why ? ". " : "",
			report_why(&(struct cpu){ .cause = NONE, .why = summary->why }, false).s));
}

static void write_losses(struct sheet *sheet, const struct summary *summary)
{
	list_each(ring, &summary->rings)
		sheet_line(sheet, "  ",
			   arena_printf(&sheet->arena, "the %s ring %s dropped %llu events",
					name_in(ring_kind_names, ring->kind), ring->name,
					(unsigned long long)ring->dropped));
	if (real(summary->table_full) > 0)
		sheet_line(sheet, "  ", report_full_tables(summary->table_full, summary->full).s);
}

void report_summary(struct sheet *sheet, const struct summary *summary)
{
	sheet_line(sheet, "\nsampletop: ", summary->command);
	if (summary->diagnosis.known) {
		diagnosis_write(sheet, &summary->diagnosis);
		sheet_line(sheet, "", "");
	}
	if (summary->wait_cause && !summary->diagnosis.findings.n)
		sheet_line(sheet, "  ", summary->wait_cause);
	write_times(sheet, summary);
	write_losses(sheet, summary);

	size_t lines = write_programs(sheet, summary);

	lines += write_processes(sheet, &summary->processes);
	fprintf(sheet->out, "  run time %s, tasks %s", brief_duration(summary->runtime * 1e9).s,
		brief_count(real(summary->tasks)).s);
	if (!isnan(summary->mean_cpus))
		fprintf(sheet->out, ", %.2f CPUs in use on average", summary->mean_cpus);
	fputc('\n', sheet->out);
	stack_report_summary(sheet, summary, LIST_LINES - lines);
	wait_report_summary(sheet, summary);
	noise_report_summary(sheet, summary);
	io_report_summary(sheet, summary);
	memory_report_summary(sheet, summary);
	if (summary->spans.n)
		span_report_write(sheet, &summary->spans);
	write_raised(sheet, summary);
}
