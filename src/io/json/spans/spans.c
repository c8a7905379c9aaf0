/* The spans as JSON and as metrics. */
#include "io/json/sections.h"
#include "model/names.h"

#define SPANS_READ_MAX 1024

static void codec_caller(struct codec o, struct span_task *task)
{
	FIELD(id, task, pid);
	FIELD(id, task, tid);
	FIELD_CHARS(task, comm);
}

static void codec_span_task(struct codec *c, const char *key, struct span_task *task)
{
	OBJECT;

	codec_caller(o, task);
	FIELD(count, task, count);
	FIELD(count, task, sum_ns);
	FIELD(count, task, max_ns);
}

/* A call in flight and one that has ended differ only in the name of their length. */
static void codec_call(struct codec o, struct span_task *call, const char *length)
{
	codec_caller(o, call);
	FIELD(instant, call, start_ns);
	codec_count(&o, length, &call->max_ns);
	codec_require(&o, length,
		      !o.node || (call->start_ns != NO_TIME && call->max_ns < 1ULL << 61),
		      "nanoseconds, with a start_ns");
}

static void codec_ended_call(struct codec *c, const char *key, struct span_task *call)
{
	codec_call(codec_object(c, key, NULL), call, "duration_ns");
}

/* An object by the counters' names, so a reader must first find out which those are. */
static void codec_counters(struct codec *c, const char *key, struct span *span)
{
	OBJECT;

	if (o.in && o.node) {
		json_object_iter each;

		json_object_object_foreachC(o.node, each) if (span->counters.n < COUNTERS_MAX)
			list_add(o.in->arena, &span->counters)
				->name = arena_strdup(o.in->arena, each.key);
	}
	list_each(counter, &span->counters) {
		struct codec one = codec_object(&o, counter->name, NULL);

		codec_hist(&one, "hist", &counter->hist);
		codec_count(&one, "unmeasured", &counter->unmeasured);
		codec_count(&one, "scaled", &counter->scaled);
	}
}

void codec_span(struct codec *c, const char *key, struct span *span)
{
	OBJECT;

	FIELD(some_text, span, name);
	FIELD(name, span, kind, span_kind_names);
	FIELD(name, span, paired_by, pairing_names);
	FIELD(text, span, module);
	if (WRITTEN_IF(span->keys))
		FIELD(text, span, keys);
	if (WRITTEN_IF(span_is_in_file(span->kind))) {
		FIELD(text, span, note);
		FIELD(text, span, dropped);
		FIELD(amount, span, cut_short);
		FIELD(amount, span, probe_ns);
	}
	FIELD(real, span, seconds, 9);
	FIELD(count, span, count);
	FIELD(count, span, errors);
	FIELD(count, span, unmatched_entry);
	FIELD(count, span, unmatched_exit);
	FIELD(count, span, table_full);
	FIELD(count, span, in_flight);
	codec_call(codec_object(&o, "oldest", &(bool){ real(span->in_flight) > 0 }), &span->oldest,
		   "age_ns");
	if (WRITTEN_IF(span->kind != SPAN_COUNT))
		FIELD(hist, span, ns);
	else
		codec_object(&o, "ns", &(bool){ false });
	FIELD_LIST(span, tasks, codec_span_task);
	FIELD(count, span, tasks_rest);
	FIELD_LIST(span, slowest, codec_ended_call);
	codec_call_accounts(o, &span->accounts);
	FIELD(count, span, longest_silence_ns);
	codec_counters(&o, "counters", span);
	codec_require(&o, "tasks", span->tasks.n <= 1024, "a list of at most 1,024");
}

static void codec_span_name(struct codec *c, const char *key, struct span *span)
{
	codec_text(c, key, &span->name);
}

static void fields(struct codec o, struct frame *frame)
{
	FIELD_LIST(frame, spans, codec_span);
	if (!o.in) {
		/* Their names are among the settings too, for scripts; we never read those. */
		struct codec settings = { .node = json_object_object_get(o.node, "settings") };

		CODEC_LIST(&settings, "spans", &frame->spans, codec_span_name);
		return;
	}
	codec_require(&o, "spans", frame->spans.n <= SPANS_READ_MAX, "a list of at most 1,024");
	list_each(span, &frame->spans)
		if (!(span->seconds > 0))
			span->seconds = span->dropped ? 0 : frame->seconds;
}

static void arguments(struct codec o, struct request *request)
{
	if (request->op == OP_SPAN_ADD || request->op == OP_SPAN_DELETE)
		FIELD(some_text, request, span);
	if (request->op == OP_SPAN_ADD && WRITTEN_IF(request->subject.pid > 0))
		FIELD(id, &request->subject, pid);
}

static const struct metric calls = { .name = "span_calls_total",
				     .help = "Calls that ended, or hits of a counted tracepoint." };
static const struct metric errors = { .name = "span_errors_total", .help = "Calls that failed." };
static const struct metric seconds = { .name = "span_seconds_total",
				       .help = "Time from entry to exit." };
static const struct metric unmatched = { .name = "span_unmatched_total",
					 .help = "Entries and exits that found no partner." };

static void metrics(struct series_set *set, const struct frame *frame)
{
	list_each(span, &frame->spans) {
		const char *kind = name_in(span_kind_names, span->kind);

		series_note_named(set, &calls, real(span->count), kind, span->name);
		series_note_named(set, &errors, real(span->errors), kind, span->name);
		if (span->kind != SPAN_COUNT)
			series_note_named(set, &seconds, real(span->ns.sum) / 1e9, kind,
					  span->name);
		series_note_named(set, &unmatched,
				  real(span->unmatched_entry) + real(span->unmatched_exit), kind,
				  span->name);
	}
}

const struct io_section spans_io = { .fields = fields, .arguments = arguments, .metrics = metrics };
