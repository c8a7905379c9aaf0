#include "report/spans/spans.h"

#include "feed/span_spec.h"
#include "model/names.h"
#include "report/spans/calls.h"
#include "report/histogram.h"

#define PROBE_COST_NS 1000 /* a generous bound for both probes; each counter adds as much again */
/* In a call that lasts so many times the probes' cost, that cost is within the margin of P50. */
#define NEAR_PROBE_COST 20

static bool mostly_unmatched(const struct span *span)
{
	/*
	 * Calls that were under way at the start leave a few exits, and prove nothing. A user's
	 * function has no pairing that could be wrong.
	 */
	return span->kind != SPAN_USER && real(span->unmatched_entry) + real(span->unmatched_exit) >
						  fmax(real(span->count), 20);
}

static void cell_duration(struct cells *out, double ns)
{
	cell_text(out, brief_duration(ns).s);
}

/* The end of a path says little, so in a narrow column the function comes first. */
static struct line short_name(const struct span *span)
{
	struct line line = { "" };
	struct span_spec spec;

	if (span_is_in_file(span->kind) &&
	    span_spec_parse(&spec, span->name, &(struct error){ "" }))
		say(line, "%s%s (%s)", spec.function, span_spec_bare(spec.entry),
		    basename(spec.path));
	else
		say(line, "%s",
		    span->kind == SPAN_TRACEPOINTS ? span_spec_bare(span->name) : span->name);
	return line;
}

struct line span_report_heading(const struct span *span)
{
	struct line line = short_name(span);

	say(line, "  %s calls  p50 %s  p99 %s  max %s", brief_count(real(span->count)).s,
	    brief_duration(real(span->ns.p50)).s, brief_duration(real(span->ns.p99)).s,
	    brief_duration(span->ns.count ? real(span->ns.max) : NAN).s);
	return line;
}

/*
 * If most calls are unmatched, those that did pair up are no fair sample, so their times are
 * dashes.
 */
static void span_row(const struct table *table, size_t index, struct cells *out)
{
	const struct span *span = (const struct span *)table->data + index;
	bool timed = span->kind != SPAN_COUNT && real(span->count) > 0;
	double trust = timed && !mostly_unmatched(span) ? 1 : NAN;
	double lost =
		real(span->unmatched_entry) + real(span->unmatched_exit) + real(span->table_full);
	const double times[] = { timed ? real(span->ns.sum) : NAN,
				 trust * real(span->ns.sum) / real(span->count),
				 trust * real(span->ns.p50), trust * real(span->ns.p99),
				 trust * real(span->ns.max) };

	cell_text(out, brief_count(real(span->count) / span->seconds).s);
	cell_text(out, brief_count(real(span->errors)).s);
	for (size_t i = 0; i < COUNT_OF(times); i++) {
		cell_duration(out, times[i]);
		cell_tone(out, span->cut_short ? TONE_WARNING : TONE_PLAIN);
	}
	cell_text(out, brief_count(lost).s);
	cell_tone(out, lost > 0 ? TONE_WARNING : TONE_PLAIN);
	cell_text(out, brief_count(real(span->in_flight)).s);
	cell_text(out, short_name(span).s);
	cell_tone(out, span->dropped ? TONE_WARNING : TONE_PLAIN);
}

struct table span_report_spans(const span_list *spans)
{
	static const struct column columns[] = {
		{ "CALL/s", 6, 0 }, { "ERRORS", 6, 1 },
		{ "TOTAL", 6, 2 },  { "MEAN", 6, 3 },
		{ "P50", 6, 0 },    { "P99", 6, 0 },
		{ "MAX", 6, 1 },    { "LOST", 5, 1 },
		{ "OPEN", 4, 2 },   { "SPAN", -19, 0, .is_answer = true },
	};

	return TABLE("Spans", columns, spans->n, span_row, NULL, spans->v);
}

static void task_row(const struct table *table, size_t index, struct cells *out)
{
	const struct span_task *task = (const struct span_task *)table->data + index;

	cell_text(out, brief_count(real(task->count)).s);
	cell_duration(out, real(task->sum_ns));
	cell_id(out, task->tid);
	cell_text(out, task->comm);
}

struct table span_report_tasks(const struct span *span)
{
	static const struct column columns[] = {
		{ "CALLS", 6, 0 }, { "TOTAL", 6, 0 }, { "TID", 7, 0 }, { "TASK", -8, 0 }
	};

	return TABLE("Tasks", columns, span->tasks.n, task_row, NULL, span->tasks.v);
}

static void slowest_row(const struct table *table, size_t index, struct cells *out)
{
	const struct span_task *call = (const struct span_task *)table->data + index;

	cell_duration(out, real(call->max_ns));
	cell_add(out, "%.3f", (double)call->start_ns / 1e9);
	cell_id(out, call->tid);
	cell_text(out, call->comm);
}

struct table span_report_slowest(const struct span *span)
{
	static const struct column columns[] = {
		{ "SLOWEST", 7, 0 }, { "AT", 8, 0 }, { "TID", 7, 0 }, { "TASK", -8, 0 }
	};

	return TABLE("Slowest calls", columns, span->slowest.n, slowest_row, NULL, span->slowest.v);
}

static const char *pairing_in_words(int pairing)
{
	return pairing == PAIRED_BY_FIELD ? "with the same key"
	       : pairing == PAIRED_BY_CPU ? "on the same CPU"
					  : "in the same thread";
}

#define note(...) text_append(text, sizeof(text), __VA_ARGS__)

const char *span_report_notes(const struct span *span, struct arena *arena)
{
	char text[3072] = "";

	if (span->dropped)
		note("Dropped: %s.%s", span->dropped,
		     span->count == UNKNOWN ? "" : " Until then: ");
	if (span->count == UNKNOWN)
		return arena_strdup(arena, text);
	if (span->kind == SPAN_USER)
		note("%llu calls, each from its entry to its return.",
		     (unsigned long long)span->count);
	else if (span->kind == SPAN_COUNT)
		note("%llu hits; the longest silence was %s.", (unsigned long long)span->count,
		     brief_duration(real(span->longest_silence_ns)).s);
	else
		note("%llu calls, each from an entry to the next exit %s.",
		     (unsigned long long)span->count, pairing_in_words(span->paired_by));
	if (span->cut_short)
		note(" %llu ended in a tail call that cannot be followed, so their times lack "
		     "that.",
		     (unsigned long long)span->cut_short);
	if (span->note)
		note(" %s", span->note);
	if (span->kind == SPAN_USER && real(span->unmatched_entry) > 0)
		note(" %llu more never returned, as after an exception, a longjmp or an exit.",
		     (unsigned long long)span->unmatched_entry);
	if (span->kind == SPAN_USER && real(span->unmatched_exit) > 0)
		note(" %llu returns had no entry, as where a call began before the span or a fork.",
		     (unsigned long long)span->unmatched_exit);
	if (span->kind != SPAN_USER && real(span->unmatched_entry) + real(span->unmatched_exit) > 0)
		note(" %llu entries had no exit, and %llu exits no entry.",
		     (unsigned long long)span->unmatched_entry,
		     (unsigned long long)span->unmatched_exit);
	if (real(span->table_full) > 0)
		note(" %llu went untimed, as too many were open at once; narrow it with -p, -u or "
		     "--cgroup.",
		     (unsigned long long)span->table_full);
	if (mostly_unmatched(span) && span->keys)
		note(" Mostly unmatched: %s key=FIELD, where FIELD is one of: %s.",
		     span->paired_by != PAIRED_BY_FIELD
			     ? "if the work ends in another task, pair it with"
			     : "try another",
		     span->keys);
	else if (mostly_unmatched(span))
		note(" Mostly unmatched, so the few that have paired are no fair sample.");
	if (real(span->in_flight) > 0)
		note(" The oldest of %llu in flight: %s, %s (%s).",
		     (unsigned long long)span->in_flight,
		     brief_duration(real(span->oldest.max_ns)).s, span->oldest.comm,
		     span->oldest.tid == NONE ? "-" : brief_id(span->oldest.tid).s);
	if (span->ns.p50 / NEAR_PROBE_COST < span->probe_ns && span->count)
		note(" The probes add %s to a call, and a part of that is in these times.",
		     brief_duration(real(span->probe_ns)).s);
	else if (span->kind != SPAN_COUNT && span->ns.p50 < PROBE_COST_NS * (1 + span->counters.n))
		note(" These times are near the cost of the probes, which they include.");
	if (span->module)
		note(" It pins the module %s.", span->module);
	return arena_strdup(arena, text);
}

/* cpu-clock and task-clock count nanoseconds; all others count events. */
bool span_report_counts_time(const struct span_counter *counter)
{
	return strstr(counter->name, "-clock");
}

struct line span_report_counter(const struct span_counter *counter)
{
	struct brief (*brief)(double) =
		span_report_counts_time(counter) ? brief_duration : brief_count;
	const struct hist *hist = &counter->hist;
	struct line line = { "" };

	say(line, "%s: p50 %s, p99 %s, max %s; %llu unmeasured", counter->name,
	    brief(real(hist->p50)).s, brief(real(hist->p99)).s,
	    brief(hist->count ? (double)hist->max : NAN).s,
	    (unsigned long long)counter->unmeasured);
	if (counter->scaled)
		say(line, "; %llu scaled, as it was multiplexed",
		    (unsigned long long)counter->scaled);
	return line;
}

/* Each span in full, below the table of them all. A COMMAND's summary has this too. */
void span_report_write(struct sheet *sheet, const span_list *spans)
{
	struct arena *arena = &sheet->arena;

	sheet_table(sheet, span_report_spans(spans));
	list_each(span, spans) {
		sheet_line(sheet, "\n", span->name);
		sheet_line(sheet, "", span_report_notes(span, arena));
		if (span->kind == SPAN_COUNT || !(real(span->count) > 0))
			continue;
		if (span->accounts.known)
			call_report_write(sheet, span);
		sheet_table(sheet, report_histogram(&span->ns, "CALLS", true, arena));
		sheet_table(sheet, span_report_tasks(span));
		sheet_table(sheet, span_report_slowest(span));
		list_each(counter, &span->counters) {
			sheet_line(sheet, "", span_report_counter(counter).s);
			sheet_table(sheet,
				    report_histogram(&counter->hist, "CALLS",
						     span_report_counts_time(counter), arena));
		}
	}
}

static void write_frame(struct sheet *sheet, const struct frame *frame)
{
	span_report_write(sheet, &frame->spans);
}

const struct report spans_report = { .name = "spans", .write = write_frame };
