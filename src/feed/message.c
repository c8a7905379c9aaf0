#include "feed/message.h"

#include <assert.h>

#include "base/text.h"

const struct message_form message_forms[MSG_TYPES] = {
	[MSG_HEADER] = { .name = "header", .recorded = true },
	[MSG_FRAME] = { .name = "frame", .recorded = true },
	[MSG_EVENTS] = { .name = "event", .recorded = true },
	[MSG_DETAIL] = { .name = "detail", .recorded = true },
	[MSG_SUMMARY] = { .name = "summary", .recorded = true },
	[MSG_SKIPPED] = { .name = "skipped", .recorded = true },
	[MSG_TRIGGER] = { .name = "trigger", .recorded = true },
	[MSG_OTHER] = { .recorded = true }, /* as the line that it came as */
	[MSG_FINDINGS] = { .name = "findings" },
	[MSG_REPLY] = { .name = "reply" },
	[MSG_REQUEST] = { .name = "request" },
};

const char *const op_names[OP_GATHER + 1] = {
	[OP_SOURCE] = "source",	  [OP_DELAY] = "delay",		  [OP_CPUS] = "cpus",
	[OP_STREAM] = "stream",	  [OP_IPI_FILTER] = "ipi_filter", [OP_RING_SIZE] = "ring_size",
	[OP_AUDIT] = "audit",	  [OP_SPAN_ADD] = "span_add",	  [OP_SPAN_DELETE] = "span_delete",
	[OP_CATALOG] = "catalog", [OP_WATCH] = "watch",		  [OP_CMDLINES] = "cmdlines",
	[OP_PREFER] = "prefer",	  [OP_SLEEPERS] = "sleepers",	  [OP_ACK] = "ack",
};

struct message *message_new(enum message_type type)
{
	struct message *message = xcalloc(1, sizeof(*message));

	message->type = type;
	atomic_init(&message->holders, 1);
	return message;
}

struct message *message_skipped(struct traffic *skipped)
{
	if (!skipped->frames && !skipped->events)
		return NULL;

	struct message *message = message_new(MSG_SKIPPED);

	message->skipped = *skipped;
	*skipped = (struct traffic){ 0 };
	return message;
}

struct message *message_note(bool warning, const char *format, ...)
{
	struct message *message = message_new(MSG_NOTE);
	struct sentence note;
	va_list args;

	va_start(args, format);
	text_format(note.text, sizeof(note.text), format, args);
	va_end(args);
	message->note = (struct note){ arena_strdup(&message->arena, note.text), warning };
	return message;
}

struct message *message_status(const struct status *status)
{
	struct message *message = message_new(MSG_STATUS);

	message->status = *status;
	return message;
}

struct message *message_request(const struct request *request)
{
	struct message *message = message_new(MSG_REQUEST);

	message->request = *request;
	message->request.settings = settings_copy(&message->arena, &request->settings);
	message->request.span = arena_strdup(&message->arena, request->span);
	message->request.text = arena_strdup(&message->arena, request->text);
	return message;
}

struct message *message_reply(uint64_t id, const char *why, struct source source,
			      const struct settings *settings)
{
	struct message *message = message_new(MSG_REPLY);

	message->reply = (struct reply){ .id = id,
					 .ok = !why,
					 .why = arena_strdup(&message->arena, why),
					 .source = { source.name, source.hz, NAN },
					 .settings = settings_copy(&message->arena, settings) };
	return message;
}

/* Only frames and events count, as only they can come faster than they are taken. */
struct traffic message_traffic(const struct message *message)
{
	return (struct traffic){ message->type == MSG_FRAME,
				 message->type == MSG_EVENTS ? message->events.n : 0 };
}

size_t message_size(const struct message *message)
{
	return sizeof(*message) + message->arena.size;
}

struct message *message_hold(struct message *message)
{
	assert(atomic_load(&message->holders) > 0);
	atomic_fetch_add(&message->holders, 1);
	return message;
}

void message_drop(struct message *message)
{
	if (message && atomic_fetch_sub(&message->holders, 1) == 1) {
		arena_free(&message->arena);
		free(message);
	}
}

/* The new one is held first, since it may be the old one. */
void message_keep(struct message **slot, struct message *message)
{
	struct message *old = *slot;

	*slot = message ? message_hold(message) : NULL;
	message_drop(old);
}
