#include "feed/message.h"

#include "base/text.h"

struct message *message_new(enum message_type type)
{
	struct message *message = xcalloc(1, sizeof(*message));

	message->type = type;
	atomic_init(&message->holders, 1);
	return message;
}

struct message *message_note(bool warning, const char *format, ...)
{
	struct message *message = message_new(MSG_NOTE);
	struct error note;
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

struct traffic message_traffic(const struct message *message)
{
	return (struct traffic){ message->type == MSG_FRAME,
				 message->type == MSG_EVENTS ? message->events.n : 0 };
}

struct message *message_hold(struct message *message)
{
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

void message_keep(struct message **slot, struct message *message)
{
	struct message *old = *slot;

	*slot = message ? message_hold(message) : NULL;
	message_drop(old);
}

struct settings settings_copy(struct arena *arena, const struct settings *settings)
{
	struct settings copy = *settings;

	copy.cpus = arena_strdup(arena, settings->cpus);
	copy.from = arena_strdup(arena, settings->from);
	copy.to = arena_strdup(arena, settings->to);
	return copy;
}

bool subject_equal(struct subject a, struct subject b)
{
	return a.pid == b.pid && a.tid == b.tid && a.cpu == b.cpu;
}

bool subject_has_task(struct subject subject, const struct task *task)
{
	if (subject.tid != NONE)
		return task->tid == subject.tid;
	return subject.pid != NONE &&
	       (task->pid == subject.pid || (task->threads && task->ppid == subject.pid));
}
