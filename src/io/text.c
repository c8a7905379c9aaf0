#include "io/text.h"

#include <limits.h>
#include <poll.h>
#include <unistd.h>

#include "base/date.h"
#include "model/names.h"
#include "report/columns.h"
#include "report/ipis.h"
#include "report/rings.h"
#include "report/spans.h"

#define NOTE_PATIENCE_MS 100

static void write_safely(FILE *out, const char *text)
{
	char safe[2048];

	text_fit_marked(safe, sizeof(safe), text, INT_MAX);
	fputs(safe, out);
}

static void write_line(FILE *out, const char *start, const char *text)
{
	fputs(start, out);
	write_safely(out, text);
	fputc('\n', out);
}

static void write_cells(FILE *out, const struct table *table, const struct cells *cells)
{
	char line[COLUMNS_MAX * CELL_SIZE] = "", padded[2 * CELL_SIZE];

	for (int i = 0; i < table->column_count; i++) {
		struct column wide = table->columns[i];
		struct table one = { .columns = &wide,
				     .column_count = i == table->column_count - 1 ? 1 : 2 };

		if (table->hidden & 1U << i)
			continue;
		/* Nothing is cut here, where there is room. */
		if (wide.width < 0)
			wide.width = -MAX(-wide.width, text_width(cells->cell[i].text));
		table_pad(&one, 0, cells->cell[i].text, CELL_SIZE, padded, sizeof(padded));
		text_append(line, sizeof(line), "%s", padded);
	}
	for (size_t end = strlen(line); end && line[end - 1] == ' ';)
		line[--end] = 0;
	fprintf(out, "%s\n", line);
}

static void write_table(FILE *out, struct table table, bool titled)
{
	struct cells cells;

	if (titled)
		fprintf(out, "\n%s\n", table.title);
	table_titles(&table, &cells);
	write_cells(out, &table, &cells);
	for (size_t i = 0; i < table.rows; i++) {
		cells.count = 0;
		table.row(&table, i, &cells);
		write_cells(out, &table, &cells);
	}
}

static void write_status(FILE *out, const struct frame *frame, const struct header *header)
{
	fputs("sampletop  ", out);
	write_safely(out, header->host);
	fprintf(out, "  %zu CPUs   source %s%s   %s   %s   %.2f s%s", frame->cpus.n,
		report_source(frame->source).s, report_achieved(frame, frame->source).s,
		report_cost(frame).s, date_local(frame->time, "%H:%M:%S").s, frame->seconds,
		frame->late ? "  LATE" : "");
	write_line(out, "", report_settings(&frame->settings).s);
}

static void write_tasks(FILE *out, const struct frame *frame, const struct listing *listing,
			struct arena *arena)
{
	task_list rows = rows_build(listing, frame, arena);
	struct line alarm = report_alarm(frame);
	bool losing;

	write_table(out, report_cpus(frame), false);
	write_line(out, "", ring_report_brief(frame, &losing).s);
	if (alarm.s[0])
		write_line(out, "! ", alarm.s);
	fputc('\n', out);
	write_table(out, task_table(&rows, frame, listing, false, arena), false);
}

static void write_compare(FILE *out, const struct frame *frame, const struct header *header,
			  const struct listing *listing, struct arena *arena)
{
	write_table(out, report_compare(frame, header), true);
	list_each(cpu, &frame->cpus)
		if (cpu->why)
			write_line(out, arena_printf(arena, "cpu%d: ", cpu->cpu), cpu->why);

	task_list rows = rows_build(listing, frame, arena);

	/* As on the screen, the first task; with -p, all that were named. */
	for (size_t i = 0; i < (listing->filter.pids.n ? rows.n : MIN(rows.n, 1)); i++)
		write_line(out, "task ",
			   arena_printf(arena, "%s: %s", rows.v[i].comm,
					report_task_witnesses(&rows.v[i], frame).s));
}

static void write_ipis(FILE *out, const struct frame *frame, struct arena *arena)
{
	const struct ipi *ipi = &frame->ipi;

	write_table(out, ipi_report_cpus(frame), true);
	write_table(out, ipi_report_flows(frame), true);
	write_table(out, ipi_report_senders(frame), true);
	write_table(out, ipi_report_receivers(frame, arena), true);
	write_table(out, ipi_report_handlers(frame, arena), true);
	if (ipi->isolated_hits.n)
		write_table(out, ipi_report_hits(ipi->isolated_hits.v, ipi->isolated_hits.n), true);
}

static void write_drops(FILE *out, const struct frame *frame, const struct header *header,
			struct arena *arena)
{
	struct table rings = ring_report_rings(frame, NULL);
	struct line limits = ring_report_limits(header);
	bool losing;

	rings.column_count--; /* the history */
	write_table(out, rings, false);
	list_each(ring, &frame->rings) {
		struct table events = ring_report_events(frame, ring, NULL, arena);

		write_line(out, "", ring_report_note(ring).s);
		events.column_count--;
		if (events.rows && !ring->ended)
			write_table(out, events, false);
	}
	write_line(out, "", ring_report_loss(frame, &losing).s);
	if (limits.s[0])
		write_line(out, "", limits.s);
}

static void write_spans(FILE *out, const span_list *spans, struct arena *arena)
{
	write_table(out, span_report_spans(spans), false);
	list_each(span, spans) {
		write_line(out, "\n", span->name);
		write_line(out, "", span_report_notes(span, arena));
		if (span->kind == SPAN_COUNT || !span->count)
			continue;
		write_table(out, span_report_hist(&span->ns, true, arena), false);
		write_table(out, span_report_tasks(span), false);
		write_table(out, span_report_slowest(span), false);
		list_each(counter, &span->counters) {
			write_line(out, "", span_report_counter(counter).s);
			write_table(out,
				    span_report_hist(&counter->hist,
						     span_report_counts_time(counter), arena),
				    false);
		}
	}
}

static void write_frame(FILE *out, const struct frame *exact, const struct header *header,
			const struct presentation *presentation)
{
	struct arena arena = { 0 };
	const struct frame rounded = frame_rounded(exact, &arena), *frame = &rounded;
	bool losing;

	write_status(out, frame, header);
	if (frame->notice)
		write_line(out, "note: ", frame->notice);
	if (presentation->view == VIEW_TASKS)
		write_tasks(out, frame, &presentation->listing, &arena);
	else if (presentation->view == VIEW_COMPARE)
		write_compare(out, frame, header, &presentation->listing, &arena);
	else if (presentation->view == VIEW_IPI)
		write_ipis(out, frame, &arena);
	else if (presentation->view == VIEW_SPANS)
		write_spans(out, &frame->spans, &arena);
	else if (presentation->view == VIEW_DROPS)
		write_drops(out, frame, header, &arena);
	else
		write_line(out, "", ring_report_brief(frame, &losing).s);
	fputc('\n', out);
	arena_free(&arena);
}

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

static struct brief exactly(uint64_t count)
{
	return count > LONG_MAX ? (struct brief){ "-" } : brief_id((long)count);
}

static void write_raised(FILE *out, const struct summary *s, struct arena *arena)
{
	uint64_t listed = 0;

	list_each(sender, &s->senders) {
		listed += sender->count;
		write_line(out, "    ",
			   arena_printf(arena, "%s %s %s", exactly(sender->count).s,
					name_in(reason_names, sender->reason),
					sender->function ? sender->function : ""));
	}
	if (real(s->senders_rest) > 0)
		fprintf(out,
			"    %s more, which the IPI filters left out or a table had no room for\n",
			exactly(s->senders_rest).s);
	else if (s->senders_rest == UNKNOWN && s->ipi_raised != UNKNOWN && listed != s->ipi_raised)
		fputs("    in this recording the list is of the busiest senders that had the "
		      "command's names\n",
		      out);
}

static void write_summary(FILE *out, const struct summary *s)
{
	struct arena arena = { 0 };

	write_line(out, "\nsampletop: ", s->command);
	fprintf(out, "  exit status %d after %.3fs, source %s, %llu samples\n", s->exit_status,
		s->seconds, report_source(s->source).s,
		(unsigned long long)counts_total(&s->samples));
	fprintf(out, "  %-8s %10s %10s %10s\n", "", "sampled", "95% margin", "getrusage");
	write_estimate(out, "user", s->user, s->rusage_user);
	write_estimate(out, "kernel", s->kernel, s->rusage_system);
	write_estimate(out, "guest", s->guest, NAN);
	fprintf(out, "  run time %s, tasks %s, IPIs raised %s\n",
		brief_duration(s->runtime * 1e9).s, brief_count(real(s->tasks)).s,
		exactly(s->ipi_raised).s);
	write_raised(out, s, &arena);
	list_each(ring, &s->rings)
		write_line(out, "  ",
			   arena_printf(&arena, "the %s ring %s dropped %llu events",
					name_in(ring_kind_names, ring->kind), ring->name,
					(unsigned long long)ring->dropped));
	if (real(s->table_full) > 0)
		write_line(out, "  ", report_full_tables(s->table_full, s->full).s);
	fprintf(out, "  verdict: %s", name_in(verdict_names, s->verdict));
	write_line(out, s->why ? ". " : "", s->why ? s->why : "");
	if (s->spans.n)
		write_spans(out, &s->spans, &arena);
	arena_free(&arena);
}

void text_write(FILE *out, const struct message *message, const struct header *header,
		const struct presentation *presentation)
{
	if (message->type == MSG_HEADER && header->notice)
		write_line(out, "note: ", header->notice);
	else if (message->type == MSG_FRAME)
		write_frame(out, &message->frame, header, presentation);
	else if (message->type == MSG_SUMMARY)
		write_summary(out, &message->summary);
	else if (message->type == MSG_SKIPPED)
		fprintf(out, "--- %s ---\n", report_skipped(message->skipped).s);
	else if (message->type == MSG_EVENTS)
		list_each(event, &message->events)
			write_line(out, "", report_event(event).s);
}

void text_write_check(FILE *out, const struct header *header)
{
	struct line title = { "" };

	say(title, "%s on Linux %s, %s, %zu CPUs, tick %d Hz", header->version, header->kernel,
	    header->arch, header->cpus.n, header->tick_hz);
	write_line(out, "sampletop ", title.s);
	for (int i = 0; i < FEATURE_COUNT; i++) {
		const struct feature *feature = &header->features[i];

		fprintf(out, "  %-13s %s", feature_names[i],
			name_in(feature_state_names, feature->state));
		write_line(out, feature->why ? ": " : "", feature->why ? feature->why : "");
	}
	if (header->notice)
		write_line(out, "note: ", header->notice);
}

void text_write_error(const char *text)
{
	write_line(stderr, "sampletop: ", text);
}

void text_write_note(const char *text)
{
	if (poll(&(struct pollfd){ STDERR_FILENO, POLLOUT, 0 }, 1, NOTE_PATIENCE_MS) > 0)
		text_write_error(text);
}
