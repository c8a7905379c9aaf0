#include "io/json/json.h"

#include <inttypes.h>

#include "base/text.h"
#include "io/json/codec.h"
#include "model/names.h"

#define DEPTH_MAX 32
/* Each about six times what 1,024 CPUs take. They bound what json-c allocates for one line. */
#define OBJECTS_MAX 300000
#define VALUES_MAX 2000000

static const char *const types[] = { [MSG_HEADER] = "header",	[MSG_FRAME] = "frame",
				     [MSG_EVENTS] = "event",	[MSG_DETAIL] = "detail",
				     [MSG_REPLY] = "reply",	[MSG_SUMMARY] = "summary",
				     [MSG_SKIPPED] = "skipped", NULL };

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

static void codec_message(struct codec o, struct message *message)
{
	if (message->type == MSG_HEADER)
		codec_header(o, &message->header);
	else if (message->type == MSG_FRAME)
		codec_frame(o, &message->frame);
	else if (message->type == MSG_DETAIL)
		codec_detail(o, &message->detail);
	else if (message->type == MSG_REPLY)
		codec_reply(o, &message->reply);
	else if (message->type == MSG_SUMMARY)
		codec_summary(o, &message->summary);
	else if (message->type == MSG_SKIPPED)
		codec_traffic(o, &message->skipped);
	else if (message->type == MSG_REQUEST)
		codec_request(o, &message->request);
}

static struct codec start_line(const char *type)
{
	struct codec o = { .node = json_object_new_object() };

	codec_text(&o, "type", &type);
	return o;
}

/* json-c lets the C1 controls through, and some terminals obey them. */
static void write_value(FILE *out, json *value)
{
	const char *text = codec_compact(value);

	for (const char *lead; (lead = strchr(text, '\xc2')); text = lead + 2) {
		unsigned char code = (unsigned char)lead[1];

		fwrite(text, 1, (size_t)(lead - text) + (code < 0xa0 ? 0 : 2), out);
		if (code < 0xa0)
			fprintf(out, "\\u%04x", code);
	}
	fputs(text, out);
	json_object_put(value);
}

static void end_line(FILE *out, struct codec o)
{
	write_value(out, o.node);
	fputc('\n', out);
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
	write_value(out, codec_string(event->comm));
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

static void write_events(FILE *out, const event_list *events)
{
	list_each(event, events) {
		if (event->kind == EVENT_GAP) {
			struct codec o = start_line("gap");

			codec_gap(o, event);
			end_line(out, o);
		} else {
			write_event(out, event);
		}
	}
}

static void write_frame(FILE *out, const struct frame *whole, const struct task_filter *filter)
{
	struct arena arena = { 0 };
	struct frame frame = frame_rounded(whole, &arena);
	struct codec o = start_line("frame");

	if (filter)
		frame = filter_frame(filter, &frame, &arena);
	codec_frame(o, &frame);
	end_line(out, o);
	arena_free(&arena);
}

void json_write(FILE *out, const struct message *message, const struct task_filter *filter)
{
	filter = message->type == MSG_FRAME && filter && filter_is_set(filter) ? filter : NULL;
	if (message->lines.n && !filter) {
		list_each(line, &message->lines)
			if (*line)
				fprintf(out, "%s\n", *line);
	} else if (message->type == MSG_FRAME) {
		write_frame(out, &message->frame, filter);
	} else if (message->type == MSG_EVENTS) {
		write_events(out, &message->events);
	} else if (message->type < MSG_OTHER || message->type == MSG_REQUEST) {
		struct codec o =
			start_line(message->type == MSG_REQUEST ? "request" : types[message->type]);

		codec_message(o, (struct message *)message);
		end_line(out, o);
	}
}

char *json_text(const struct message *message, const struct task_filter *filter, size_t *size)
{
	char *text;
	FILE *out = xmemstream(&text, size);

	json_write(out, message, filter);
	fclose(out);
	return text;
}

static void write_escape(FILE *out, uint32_t code)
{
	if (code > 0xffff)
		fprintf(out, "\\u%04x\\u%04x", 0xd7c0 + (code >> 10), 0xdc00 + (code & 0x3ff));
	else
		fprintf(out, "\\u%04x", code);
}

void json_write_for_terminal(FILE *out, const char *lines)
{
	bool in_string = false, escaped = false;

	while (*lines) {
		const char *start = lines, *again = lines;
		uint32_t code = text_next(&lines);
		int width;

		if (code == '\n' || (code < 0x7f && code >= ' ') ||
		    (MB_CUR_MAX > 1 && (uint32_t)text_next_safe(&again, &width) == code))
			fwrite(start, 1, (size_t)(lines - start), out);
		else if (in_string)
			write_escape(out, code);
		else
			fputc(' ', out); /* a tab */
		in_string = code != '\n' && in_string != (code == '"' && !escaped);
		escaped = code == '\\' && !escaped;
	}
}

/* A line is passed on as it is, so it must hold nothing that would break it in two. */
static bool within_limits(const char *line, size_t length, struct error *error)
{
	size_t objects = 0, values = 0, controls = 0;

	for (size_t i = 0; i < length; i++) {
		objects += line[i] == '{' || line[i] == '[';
		values += line[i] == ',';
		controls += (unsigned char)line[i] < ' ' && line[i] != '\t';
	}
	if (controls || !length || line[0] != '{')
		return fail(error,
			    controls ? "it holds control characters" : "it is no JSON object");
	return (objects <= OBJECTS_MAX && values <= VALUES_MAX) ||
	       fail(error,
		    "it is beyond the limit of 300,000 objects and lists or 2,000,000 values");
}

static json *parse(const char *line, size_t length, struct error *error)
{
	if (!within_limits(line, length, error))
		return NULL;

	json_tokener *tokener = json_tokener_new_ex(DEPTH_MAX);

	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);

	json *root = json_tokener_parse_ex(tokener, line, (int)length);
	enum json_tokener_error fault = json_tokener_get_error(tokener);

	if (fault == json_tokener_error_depth)
		fail(error, "it is nested beyond the limit of %d levels", DEPTH_MAX);
	else if (fault == json_tokener_continue)
		fail(error, "it is cut short");
	else if (!root)
		fail(error, "it is no JSON: %s at byte %zu", json_tokener_error_desc(fault),
		     json_tokener_get_parse_end(tokener) + 1);
	json_tokener_free(tokener);
	return root;
}

static void read_message(struct codec o, struct message *message)
{
	const char *type = NULL;
	int known = NONE;

	codec_text(&o, "type", &type);
	codec_require(&o, "type", type, "given");
	codec_name(&o, "type", &known, types);
	if (known == MSG_EVENTS || (type && !strcmp(type, "gap"))) {
		struct event *event = list_add(&message->arena, &message->events);

		event->kind = EVENT_GAP;
		(known == MSG_EVENTS ? codec_event : codec_gap)(o, event);
		message->type = event->kind == NONE ? MSG_OTHER : MSG_EVENTS;
	} else if (known != NONE) {
		message->type = (enum message_type)known;
		codec_message(o, message);
	}
}

struct message *json_read(const char *line, size_t length, struct error *error)
{
	json *root = parse(line, length, error);

	if (!root)
		return NULL;

	struct message *message = message_new(MSG_OTHER);
	struct decoding in = { &message->arena, error };

	read_message((struct codec){ &in, root }, message);
	json_object_put(root);
	if (in.failed) {
		message_drop(message);
		return NULL;
	}
	*list_add(&message->arena, &message->lines) =
		memcpy(arena_alloc(&message->arena, length + 1), line, length);
	return message;
}

bool json_read_request(const char *line, size_t length, struct message *request,
		       struct error *error)
{
	struct decoding in = { &request->arena, error, .strict = true };
	json *root = parse(line, length, error);

	request->request.id = UNKNOWN;
	if (!root)
		return false;
	codec_request((struct codec){ &in, root }, &request->request);
	json_object_put(root);
	return !in.failed;
}
