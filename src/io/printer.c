#include "io/printer.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "base/file.h"
#include "io/json/json.h"
#include "io/text.h"

static void write_json(struct printer *printer, const struct message *message)
{
	const struct task_filter *filter = &printer->presentation->listing.filter;
	size_t size;

	if (!isatty(fileno(printer->out))) {
		json_write(printer->out, message, filter);
		return;
	}

	char *lines = json_text(message, filter, &size);

	json_write_for_terminal(printer->out, lines);
	free(lines);
}

static void write_text(const struct printer *printer, const struct message *message)
{
	text_write(printer->out, message, printer->header ? &printer->header->header : NULL,
		   &printer->recent, printer->presentation);
}

static void write_if_fired(struct printer *printer, struct message *message)
{
	if (message->type == MSG_FRAME)
		message_keep(&printer->frame, message);
	if (message->type == MSG_TRIGGER) {
		write_text(printer, message);
		write_text(printer, printer->frame);
	}
}

bool printer_take(struct printer *printer, struct message *message)
{
	if (printer->failure)
		return false;
	if (message->type == MSG_NOTE)
		text_write_note(message->note.text);
	/* Text has it in its place. In a replay it is no news, and could come with every frame. */
	if (message->type == MSG_FRAME && message->frame.notice &&
	    (printer->json || !printer->out) && printer->presentation->origin != ORIGIN_REPLAY)
		text_write_note(message->frame.notice);
	if (message->type == MSG_TRIGGER && !printer->out &&
	    (printer->only_firings || printer->presentation->origin != ORIGIN_REPLAY))
		text_write_firing(&message->firing);
	if (!printer->out ||
	    (message->type == MSG_REPLY && printer->presentation->origin != ORIGIN_REPLAY))
		return true;
	if (message->type == MSG_HEADER)
		message_keep(&printer->header, message);
	if (message->type == MSG_FRAME && !printer->json && printer->presentation->view == VIEW_WHY)
		recent_add(&printer->recent, message);
	if (printer->json)
		write_json(printer, message);
	else if (printer->only_firings)
		write_if_fired(printer, message);
	else
		write_text(printer, message);
	if (fflush(printer->out) || ferror(printer->out))
		printer->failure = errno ? errno : EIO;
	return !printer->failure;
}

void printer_run(struct printer *printer, struct port *port)
{
	/* With no events asked for, the output still tells of a reader that has left. */
	struct pollfd waits[] = { { port->messages.fd, POLLIN, 0 },
				  { fileno(printer->out), 0, 0 } };

	for (bool more = true; more;) {
		struct message *message = queue_pop(&port->messages);

		if (message)
			more = message->type != MSG_END && printer_take(printer, message);
		else
			more = poll(waits, COUNT_OF(waits), -1) < 0 || !waits[1].revents;
		message_drop(message);
	}
}

bool printer_finish(struct printer *printer, struct error *error)
{
	message_keep(&printer->header, NULL);
	message_keep(&printer->frame, NULL);
	recent_clear(&printer->recent);
	return !printer->failure || printer->failure == EPIPE ||
	       fail(error, "cannot write the output: %s; %s", strerror(printer->failure),
		    file_remedy(printer->failure));
}
