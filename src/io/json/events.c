/* The stream's events and gaps as JSON, and the requests that steer it. */
#include <inttypes.h>

#include "base/parse.h"
#include "base/text.h"
#include "io/json/sections.h"
#include "model/names.h"

static void codec_gap(struct codec o, struct event *event)
{
	FIELD(some_cpu, event, cpu);
	codec_instant(&o, "from_ns", &event->ns);
	codec_instant(&o, "to_ns", &event->until_ns);
	codec_count(&o, "events", &event->lost);
}

/* Only for reading; write_event() is the other half. */
static void codec_event(struct codec o, struct event *event)
{
	FIELD(instant, event, ns);
	FIELD(some_cpu, event, cpu);
	FIELD(count, event, seq);
	FIELD(name, event, kind, event_names);
	FIELD(id, event, pid);
	FIELD(id, event, tid);
	FIELD_CHARS(event, comm);
	FIELD(name, event, class, class_names);
	FIELD(name, event, reason, reason_names);
	FIELD(count, event, since_raise_ns);
	FIELD(name, event, context, context_names);
	FIELD_LIST(event, to, codec_some_cpu);
	codec_require(&o, "ns", event->ns != NO_TIME, "given");
}

void events_read(struct codec o, bool is_gap, struct event *event)
{
	if (is_gap) {
		event->kind = EVENT_GAP;
		codec_gap(o, event);
	} else {
		codec_event(o, event);
	}
}

static struct brief id_or_null(int id)
{
	return id == NONE ? (struct brief){ "null" } : brief_id(id);
}

/* A storm has hundreds of thousands a second, so only the name goes through json-c. */
static void write_event(FILE *out, const struct event *event)
{
	fprintf(out,
		"{\"type\":\"event\",\"ns\":%" PRId64 ",\"cpu\":%d,\"seq\":%" PRIu64
		",\"kind\":\"%s\",\"pid\":%s,\"tid\":%s,\"comm\":",
		event->ns, event->cpu, event->seq, name_in(event_names, event->kind),
		id_or_null(event->pid).s, id_or_null(event->tid).s);
	codec_write(out, codec_string(event->comm));
	if (event->kind == EVENT_SAMPLE)
		fprintf(out, ",\"class\":\"%s\",\"reason\":null",
			name_in(class_names, event->class));
	else
		fprintf(out, ",\"reason\":\"%s\"", name_in(reason_names, event->reason));
	if (event->since_raise_ns != UNKNOWN)
		fprintf(out, ",\"since_raise_ns\":%" PRIu64, event->since_raise_ns);
	if (event->kind != EVENT_RAISE) {
		fputs(",\"to\":null}\n", out);
		return;
	}
	fprintf(out, ",\"context\":\"%s\",\"to\":[", name_in(context_names, event->context));
	for (size_t i = 0; i < event->to.n; i++)
		fprintf(out, "%s%d", i ? "," : "", event->to.v[i]);
	fputs("]}\n", out);
}

void events_write(FILE *out, const event_list *events)
{
	list_each(event, events) {
		if (event->kind == EVENT_GAP) {
			struct codec o = codec_begin_line("gap");

			codec_gap(o, event);
			codec_end_line(out, o);
		} else {
			write_event(out, event);
		}
	}
}

static void arguments(struct codec o, struct request *request)
{
	struct settings *settings = &request->settings;

	if (request->op == OP_RING_SIZE) {
		codec_require(&o, "ring_size",
			      settings->ring_size >= 4096 && settings->ring_size <= RING_SIZE_MAX &&
				      powerof2(settings->ring_size),
			      "a power of two from 4096 to 1073741824");
	}
}

const struct io_section events_io = { .arguments = arguments };
