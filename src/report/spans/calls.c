#include "report/spans/calls.h"

#include "report/findings/locks.h"

#define BAR_WIDTH 10
#define TEXT_ROWS 5
#define TEXT_TIMELINE 72
#define NOT_KEPT '?'

static const char term_marks[CALL_TERMS] = { [STATE_RUNNING] = '#',
					     [STATE_RUNNABLE] = '.',
					     [STATE_THROTTLED] = '-',
					     [STATE_BLOCKED] = '=',
					     [CALL_INTERRUPTED] = '!' };

static void cell_time(struct cells *out, double ns)
{
	cell_text(out, ns > 0 ? brief_duration(ns).s : "0");
}

static void cause_row(const struct table *table, size_t index, struct cells *out)
{
	const struct call_picture *picture = table->data;
	const struct call_cause *cause = &picture->causes.v[index];

	cell_time(out, cause->ns[CALLS_SLOW]);
	cell_time(out, cause->ns[CALLS_USUAL]);
	cell_percent(out, 100 * fmax(0, call_excess(cause->ns)) / picture->excess_ns);
	cell_text(out, call_cause_in_words(picture, cause).s);
}

struct table call_report_causes(const struct call_picture *picture)
{
	static const struct column compared[] = {
		{ "SLOW", 6, 0 }, { "USUAL", 6, 0 }, { "%", 4, 0 }, { "SPENT", -20, 0 }
	};
	static const struct column alone[] = {
		{ "TIME", 6, 0 }, { "", 6, 0 }, { "%", 4, 0 }, { "SPENT", -20, 0 }
	};
	struct table table = TABLE("Causes", compared, picture->causes.n, cause_row, NULL, picture);

	if (!picture->count[CALLS_USUAL]) {
		table.columns = alone;
		table.hidden = COLUMN_BIT(1);
	}
	return table;
}

static void function_row(const struct table *table, size_t index, struct cells *out)
{
	const struct call_picture *picture = table->data;
	const struct compared_function *function = &picture->functions.v[index];

	for (int side = 0; side < CALLS_SIDES; side++)
		if (picture->samples[side])
			cell_time(out, function->ns[side]);
		else
			cell_text(out, NULL);
	cell_add(out, picture->count[CALLS_USUAL] ? "%s+%s" : "%s",
		 brief_count(real(function->samples[CALLS_SLOW])).s,
		 brief_count(real(function->samples[CALLS_USUAL])).s);
	cell_text(out, function->name);
}

struct table call_report_functions(const struct call_picture *picture)
{
	static const struct column compared[] = {
		{ "SLOW", 6, 0 }, { "USUAL", 6, 0 }, { "SAMPLES", 9, 0 }, { "RAN IN", -20, 0 }
	};
	static const struct column alone[] = {
		{ "TIME", 6, 0 }, { "", 6, 0 }, { "SAMPLES", 7, 0 }, { "RAN IN", -20, 0 }
	};
	struct table table =
		TABLE("Functions", compared, picture->functions.n, function_row, NULL, picture);

	if (!picture->count[CALLS_USUAL]) {
		table.columns = alone;
		table.hidden = COLUMN_BIT(1);
	}
	return table;
}

bool call_report_has_functions(const struct call_picture *picture)
{
	list_each(cause, &picture->causes)
		if (cause->term == STATE_RUNNING && call_excess(cause->ns) > picture->excess_ns / 5)
			return picture->samples[CALLS_SLOW];
	return false;
}

static void call_row(const struct table *table, size_t index, struct cells *out)
{
	const struct slow_call *call = ((const struct call_picture *)table->data)->calls.v[index];
	struct arena arena = { 0 };
	struct call_picture own = call_picture_of_one(call, &arena);
	char bar[BAR_WIDTH + 1] = "";
	double passed = 0;

	for (int term = 0; term < CALL_TERMS; term++) {
		passed +=
			(double)call->time.ns[term] / fmax(1, (double)call_time_total(&call->time));
		for (size_t at = strlen(bar); (double)at + 0.5 < fmin(passed, 1) * BAR_WIDTH; at++)
			bar[at] = term_marks[term];
	}
	cell_add(out, "%.3f", (double)call->start_ns / 1e9);
	cell_time(out, (double)call->duration_ns);
	cell_text(out, bar);
	cell_id(out, call->thread.tid);
	cell_text(out, call->thread.comm);
	cell_text(out, own.causes.n ? call_cause_in_words(&own, own.causes.v).s : "");
	arena_free(&arena);
}

static uint64_t call_identity(const struct table *table, size_t index)
{
	const struct slow_call *call = ((const struct call_picture *)table->data)->calls.v[index];

	return ((uint64_t)call->start_ns * 31 + (uint64_t)call->thread.tid) << 1 | 1;
}

struct table call_report_calls(const struct call_picture *picture)
{
	static const struct column columns[] = {
		{ "AT", 7, 0 },	 { "TOOK", 6, 0 },  { "SPLIT", -BAR_WIDTH, 2 },
		{ "TID", 7, 3 }, { "TASK", -8, 1 }, { "MOSTLY", -30, 0, .is_answer = true },
	};
	struct table table =
		TABLE("Slow calls", columns, picture->calls.n, call_row, NULL, picture);

	table.identity = call_identity;
	return table;
}

struct line call_report_unexplained(const struct span *span)
{
	struct line line = { "" };

	if (span->paired_by != PAIRED_BY_THREAD)
		say(line,
		    "Its calls are not one thread's from entry to exit, so they have no accounts.");
	else if (real(span->accounts.unexplained) > 0)
		say(line,
		    "%llu more have no account: they began earlier or in an interrupt, ended in "
		    "another thread, or found no room.",
		    (unsigned long long)span->accounts.unexplained);
	return line;
}

struct line call_report_title(const struct slow_call *call)
{
	struct line line = { "" };

	say(line, "The call of %s at %.3fs took %s%s%s",
	    task_in_words(call->thread.comm, call->thread.tid).s, (double)call->start_ns / 1e9,
	    brief_duration((double)call->duration_ns).s, call->file ? ", on " : "",
	    call->file ? call->file : "");
	return line;
}

/* Until when nothing is known, as the call has had more stretches than are kept. */
static double unknown_until(const struct slow_call *call)
{
	double off_cpu = (double)call->time.ns[STATE_RUNNABLE] +
			 (double)call->time.ns[STATE_THROTTLED] +
			 (double)call->time.ns[STATE_BLOCKED];

	list_each(stretch, &call->stretches)
		off_cpu -= (double)stretch->ns;
	if (off_cpu <= (double)call->duration_ns / 1000)
		return 0;
	return (double)(call->stretches.n ? call->stretches.v->at_ns : call->duration_ns);
}

void call_report_timeline(const struct slow_call *call, char *out, size_t width)
{
	double step = (double)call->duration_ns / (double)width, known_from = unknown_until(call);

	for (size_t at = 0; at < width; at++) {
		double from = step * (double)at, ns[STATE_COUNT] = { step };
		int most = STATE_RUNNING;

		list_each(stretch, &call->stretches) {
			double part = fmax(
				0, fmin(from + step, (double)stretch->at_ns + (double)stretch->ns) -
					   fmax(from, (double)stretch->at_ns));

			ns[stretch->state] += part;
			ns[STATE_RUNNING] -= part;
		}
		for (int state = 0; state < STATE_COUNT; state++)
			most = ns[state] > ns[most] ? state : most;
		out[at] = (char)(from + step / 2 < known_from ? NOT_KEPT : term_marks[most]);
	}
	out[width] = 0;
}

struct line call_report_legend(const struct slow_call *call)
{
	struct line line = { "" };

	for (int term = 0; term < CALL_TERMS; term++)
		if (call->time.ns[term])
			say(line, "%s%c %s %s", line.s[0] ? "  " : "", term_marks[term],
			    term == CALL_INTERRUPTED ? "interrupted" : state_names[term],
			    brief_duration((double)call->time.ns[term]).s);
	if (unknown_until(call) > 0)
		say(line, "  %c order not kept", NOT_KEPT);
	return line;
}

const char *call_report_stack(const struct slow_call *call, struct arena *arena)
{
	return call->stack.n ? arena_printf(arena, "Called as %s",
					    place_in_words(&(struct place){ call->stack }, arena))
			     : "It has no stack, as it neither left its CPU nor met a sample.";
}

static void write_first_rows(struct sheet *sheet, struct table table)
{
	struct column columns[COLUMNS_MAX];

	table.rows = MIN(table.rows, TEXT_ROWS);
	table_widen(&table, ~table.hidden, 0, table.rows, CELL_SIZE, columns);
	table.columns = columns;
	sheet_table(sheet, table);
}

void call_report_write(struct sheet *sheet, const struct span *span)
{
	struct arena *arena = &sheet->arena;
	struct call_picture picture =
		call_picture_of(&span->accounts, (struct call_range){ 0 }, arena);
	struct line unexplained = call_report_unexplained(span);
	char timeline[TEXT_TIMELINE + 1];

	if (picture.calls.n)
		sheet_paragraph(sheet, "", call_difference_in_words(&picture, arena));
	if (unexplained.s[0])
		sheet_paragraph(sheet, "", unexplained.s);
	if (!picture.calls.n)
		return;
	write_first_rows(sheet, call_report_causes(&picture));
	if (call_report_has_functions(&picture))
		write_first_rows(sheet, call_report_functions(&picture));
	write_first_rows(sheet, call_report_calls(&picture));
	call_report_timeline(picture.calls.v[0], timeline, TEXT_TIMELINE);
	sheet_line(sheet, "", call_report_title(picture.calls.v[0]).s);
	sheet_line(sheet, "  ", timeline);
	sheet_line(sheet, "  ", call_report_legend(picture.calls.v[0]).s);
	sheet_paragraph(sheet, "  ", call_report_stack(picture.calls.v[0], arena));
}
