#include "io/json/json.h"

#include "base/text.h"
#include "io/json/messages.h"
#include "io/json/sections.h"

#define DEPTH_MAX 32
/* Each about six times what 1,024 CPUs take. They bound what json-c allocates for one line. */
#define OBJECTS_MAX 300000
#define VALUES_MAX 2000000

static void write_frame(FILE *out, const struct frame *whole, const struct task_filter *filter)
{
	struct arena arena = { 0 };
	struct frame frame = frame_rounded(whole, &arena);
	struct codec o = codec_begin_line("frame");

	if (filter)
		frame = filter_frame(filter, &frame, &arena);
	codec_frame(o, &frame);
	codec_end_line(out, o);
	arena_free(&arena);
}

/* A message that was read from lines is passed on as those, with any fields that we do not know. */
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
		events_write(out, &message->events);
	} else if (message_forms[message->type].name) {
		struct codec o = codec_begin_line(message_forms[message->type].name);

		codec_message(o, (struct message *)message);
		codec_end_line(out, o);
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

/* Beyond 16 bits, JSON has only UTF-16's pairs of surrogates. */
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

/* A request has no place among a feed's messages, so there it is as good as unknown. */
static enum message_type type_named(const char *name)
{
	for (enum message_type type = 0; type < MSG_TYPES; type++)
		if (message_forms[type].name && !strcmp(message_forms[type].name, name))
			return type == MSG_REQUEST ? MSG_OTHER : type;
	return MSG_OTHER;
}

static void read_message(struct codec o, struct message *message)
{
	const char *type = NULL;

	codec_text(&o, "type", &type);
	codec_require(&o, "type", type, "given");
	if (!type)
		return;

	bool is_gap = !strcmp(type, "gap");

	message->type = is_gap ? MSG_EVENTS : type_named(type);
	if (message->type != MSG_EVENTS) {
		codec_message(o, message);
		return;
	}

	struct event *event = list_add(&message->arena, &message->events);

	events_read(o, is_gap, event);
	if (event->kind == NONE) /* a kind that a later release has added */
		message->type = MSG_OTHER;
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
