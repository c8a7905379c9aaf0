#include "report/summary.h"

#include <limits.h>

#include "model/names.h"
#include "report/spans.h"
#include "report/stacks.h"
#include "report/status.h"
#include "report/waits.h"
#include "report/noise.h"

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

static void write_raised(struct sheet *sheet, const struct summary *summary)
{
	FILE *out = sheet->out;
	uint64_t listed = 0;

	list_each(sender, &summary->senders) {
		listed += sender->count;
		sheet_line(sheet, "    ",
			   arena_printf(&sheet->arena, "%s %s %s", exactly(sender->count).s,
					name_in(reason_names, sender->reason),
					sender->function ? sender->function : ""));
	}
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

void report_summary(struct sheet *sheet, const struct summary *summary)
{
	FILE *out = sheet->out;

	sheet_line(sheet, "\nsampletop: ", summary->command);
	if (summary->wait_cause)
		sheet_line(sheet, "  ", summary->wait_cause);
	fprintf(out, "  exit status %d after %.3fs, source %s, %llu samples\n",
		summary->exit_status, summary->seconds, report_source(summary->source).s,
		(unsigned long long)counts_total(&summary->samples));
	fprintf(out, "  %-8s %10s %10s %10s\n", "", "sampled", "95% margin", "getrusage");
	write_estimate(out, "user", summary->user, summary->rusage_user);
	write_estimate(out, "kernel", summary->kernel, summary->rusage_system);
	write_estimate(out, "guest", summary->guest, NAN);
	fprintf(out, "  run time %s, tasks %s, IPIs raised %s\n",
		brief_duration(summary->runtime * 1e9).s, brief_count(real(summary->tasks)).s,
		exactly(summary->ipi_raised).s);
	write_raised(sheet, summary);
	list_each(ring, &summary->rings)
		sheet_line(sheet, "  ",
			   arena_printf(&sheet->arena, "the %s ring %s dropped %llu events",
					name_in(ring_kind_names, ring->kind), ring->name,
					(unsigned long long)ring->dropped));
	if (real(summary->table_full) > 0)
		sheet_line(sheet, "  ", report_full_tables(summary->table_full, summary->full).s);
	fprintf(out, "  verdict: %s", name_in(verdict_names, summary->verdict));
	sheet_line(sheet, summary->why ? ". " : "", summary->why ? summary->why : "");
	wait_report_summary(sheet, summary);
	noise_report_summary(sheet, summary);
	stack_report_summary(sheet, summary);
	if (summary->spans.n)
		span_report_write(sheet, &summary->spans);
}
