#include "io/ssh/remote.h"

#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "feed/aids.h"
#include "io/json/json.h"
#include "io/reader.h"

#define OVERDUE_NS (3 * NS_PER_SEC) /* past the delay, after which the picture is stale */
#define LAST_FRAME_NS NS_PER_SEC
#define SLICE_NS (20 * NS_PER_MS)

struct remote {
	struct feed feed;
	struct sink *sink;
	struct ssh_target target;
	bool lasting;

	struct setup setup; /* as it now stands there, for the next connection */
	struct source source;
	struct message *settings_holder;
	struct arena span_names;

	struct ssh ssh;
	struct reader reader;
	struct message *header; /* read before there was a front end to take it */
	struct traffic taken, acknowledged;
	uint64_t heard_at;
	bool stale;
	uint64_t reconnect_id; /* of the request that waits for a header, or 0 */
	uint64_t open_id;      /* of the last request, while it has no reply */
};

static void send_message(struct remote *remote, struct message *message)
{
	remote->sink->send(remote->sink, message);
}

static void set_stale(struct remote *remote, bool stale)
{
	if (stale != remote->stale)
		send_message(remote, message_status(&(struct status){ .stale = stale }));
	remote->stale = stale;
}

/* In the other side's place. `needs_terminal` travels as `needs_force`. */
static void answer(struct remote *remote, uint64_t id, const char *why, bool needs_terminal)
{
	struct message *message = message_reply(id, why, remote->source, &remote->setup.settings);

	message->reply.needs_force = needs_terminal;
	send_message(remote, message);
}

/* A request is shorter than PIPE_BUF, so it is written whole or not at all. */
static bool write_request(struct remote *remote, const struct request *request)
{
	size_t size;
	char *text = json_text(&(struct message){ MSG_REQUEST, .request = *request }, NULL, &size);
	bool ok = write(remote->ssh.requests, text, size) == (ssize_t)size;

	free(text);
	return ok;
}

/* Tells the other side how much has arrived, so that it sends no more than the link carries. */
static void acknowledge(struct remote *remote)
{
	if (write_request(remote, &(struct request){ .op = OP_ACK, .taken = remote->taken }))
		remote->acknowledged = remote->taken;
}

static bool connect_to(struct remote *remote, bool terminal, struct error *error)
{
	if (!ssh_start(&remote->ssh, &remote->target, &remote->setup, terminal, error))
		return false;
	remote->reader = (struct reader){ lines_open(remote->ssh.messages, LINE_BYTES_MAX),
					  remote->target.host, .noisy = true };
	remote->taken = (struct traffic){ 0 };
	remote->acknowledged.frames = UNKNOWN;
	return true;
}

/* Returns whether the other side ended in good order. */
static bool disconnect(struct remote *remote, int patience_ms, struct error *why)
{
	int status = ssh_stop(&remote->ssh, remote->reader.failure.text[0] ? 0 : patience_ms);

	*why = remote->reader.failure;
	if (!why->text[0])
		ssh_explain(&remote->ssh, &remote->target, status, remote->reader.has_header, why);
	reader_free(&remote->reader);
	return !status && remote->reader.has_header && !remote->reader.failure.text[0];
}

/* Keeps what is in force there, so that a reconnection starts with it. Nonsense is not kept. */
static void remember(struct remote *remote, struct message *holder, struct source source,
		     const struct settings *settings)
{
	struct setup *setup = &remote->setup;

	if (source.name == NONE || !(settings->delay > 0) || !settings->reasons || !settings->kinds)
		return;
	message_keep(&remote->settings_holder, holder);
	remote->source = source;
	setup->settings = aids_left_out(*settings);
	setup->source =
		(struct source){ source.name, settings->hz > 0 ? settings->hz : DEFAULT_HZ };
	setup->source_named = true;
	setup->rate_named = false;
}

static void remember_spans(struct remote *remote, const struct frame *frame)
{
	arena_free(&remote->span_names);
	remote->setup.spans = (name_list){ 0 };
	list_each(span, &frame->spans)
		*list_add(&remote->span_names, &remote->setup.spans) =
			arena_printf(&remote->span_names, "%s%s",
				     span->kind == SPAN_COUNT ? "count:" : "", span->name);
}

/*
 * A reply with no source is to a request that the other side could not read; we fill in the rest.
 */
static void take_message(struct remote *remote, struct message *message)
{
	struct reply *reply = &message->reply;

	remote->heard_at = clock_now();
	traffic_add(&remote->taken, message_traffic(message));
	if (message->type == MSG_HEADER) {
		remote->ssh.echo = false;
		if (remote->reconnect_id)
			answer(remote, remote->reconnect_id, NULL, false);
		remote->reconnect_id = 0;
	} else if (message->type == MSG_FRAME) {
		remember(remote, message, message->frame.source, &message->frame.settings);
		remember_spans(remote, &message->frame);
		set_stale(remote, false);
	} else if (message->type == MSG_REPLY) {
		remote->open_id = reply->id == remote->open_id ? 0 : remote->open_id;
		remember(remote, message, reply->source, &reply->settings);
		if (reply->source.name == NONE) {
			answer(remote, reply->id, reply->why, false);
			message_drop(message);
			return;
		}
	}
	send_message(remote, message);
}

/* A screen that has had a frame keeps its picture, marked as stale. Anything else ends. */
static void lose_link(struct remote *remote)
{
	struct error why;
	bool orderly = disconnect(remote, 1000, &why);

	if (!remote->lasting || !remote->settings_holder || (orderly && remote->setup.frames)) {
		remote->feed.finished = true;
		remote->feed.failure = orderly ? remote->feed.failure : why;
		return;
	}
	set_stale(remote, true);
	if (remote->open_id)
		answer(remote, remote->open_id, why.text, false);
	if (remote->reconnect_id)
		answer(remote, remote->reconnect_id, why.text,
		       !remote->ssh.echo && ssh_wanted_to_ask(&remote->ssh));
	else
		send_message(remote, message_note(true, "%s. Press r to reconnect", why.text));
	remote->open_id = remote->reconnect_id = 0;
}

/* Returns whether there may be more to read at once. */
static bool receive(struct remote *remote)
{
	uint64_t deadline = clock_now() + SLICE_NS;
	struct message *message;

	ssh_listen(&remote->ssh);
	while ((message = reader_next(&remote->reader))) {
		take_message(remote, message);
		if (clock_now() >= deadline)
			return true;
	}
	return false;
}

static uint64_t step(struct feed *feed)
{
	struct remote *remote = (struct remote *)feed;

	if (remote->header)
		take_message(remote, remote->header);
	remote->header = NULL;

	bool more = remote->ssh.pid && receive(remote);

	if (remote->ssh.pid && remote->reader.ended && !more)
		lose_link(remote);
	feed->fds[0] = remote->ssh.pid ? remote->ssh.messages : -1;
	feed->fds[1] = remote->ssh.pid && !remote->ssh.errors.input.ended
			       ? remote->ssh.errors.input.fd
			       : -1;
	if (!remote->ssh.pid || !remote->reader.has_header)
		return NEVER;
	if (memcmp(&remote->taken, &remote->acknowledged, sizeof(remote->taken)) != 0)
		acknowledge(remote);

	uint64_t overdue =
		remote->heard_at + (uint64_t)(remote->setup.settings.delay * 1e9) + OVERDUE_NS;

	if (clock_now() >= overdue)
		set_stale(remote, true);
	return more ? 0 : remote->stale ? NEVER : overdue;
}

static void reconnect(struct remote *remote, const struct request *request)
{
	struct error why;

	if (remote->ssh.pid)
		disconnect(remote, 0, &why);
	set_stale(remote, true);
	remote->open_id = 0;
	remote->reconnect_id = connect_to(remote, request->force, &why) ? request->id : 0;
	if (!remote->reconnect_id)
		answer(remote, request->id, why.text, false);
}

static void take_request(struct feed *feed, const struct request *request)
{
	struct remote *remote = (struct remote *)feed;

	/* The next connection must not refuse, or lower, a rate that was forced on this one. */
	remote->setup.force |= request->op == OP_SOURCE && request->force &&
			       !ssh_is_restricted(&remote->target, &remote->setup);
	if (request->op == OP_RECONNECT)
		reconnect(remote, request);
	else if (remote->ssh.pid && remote->reader.has_header && write_request(remote, request))
		remote->open_id = request->id ? request->id : remote->open_id;
	else if (request->id)
		answer(remote, request->id, "the link is down; r reconnects", false);
}

static void wait_for_ssh(const struct ssh *ssh, uint64_t deadline)
{
	struct pollfd waits[] = { { ssh->messages, POLLIN, 0 },
				  { ssh->errors.input.ended ? -1 : ssh->errors.input.fd, POLLIN,
				    0 } };

	poll(waits, COUNT_OF(waits), clock_ms_until(deadline));
}

/* The end of its input makes the other side send its last frame. */
static void finish(struct feed *feed)
{
	struct remote *remote = (struct remote *)feed;
	uint64_t deadline = clock_now() + LAST_FRAME_NS;

	feed->finished = true;
	if (!remote->ssh.pid || remote->stale)
		return;
	close(remote->ssh.requests);
	remote->ssh.requests = -1;
	while (clock_now() < deadline && (receive(remote) || !remote->reader.ended))
		wait_for_ssh(&remote->ssh, deadline);
}

static void close_remote(struct feed *feed)
{
	struct remote *remote = (struct remote *)feed;
	struct error ignored;

	if (remote->ssh.pid)
		disconnect(remote, remote->reader.ended ? 200 : 0, &ignored);
	message_drop(remote->header);
	message_drop(remote->settings_holder);
	arena_free(&remote->span_names);
	free(remote);
}

struct feed *remote_open(const struct ssh_target *target, const struct setup *setup, bool lasting,
			 struct sink *sink, struct error *error)
{
	struct remote *remote = xcalloc(1, sizeof(*remote));

	*remote = (struct remote){ .feed = { .step = step,
					     .request = take_request,
					     .finish = finish,
					     .close = close_remote,
					     .fds = { -1, -1 } },
				   .sink = sink,
				   .target = *target,
				   .lasting = lasting,
				   .setup = *setup,
				   .source = setup->source };
	if (connect_to(remote, true, error)) {
		while (!(remote->header = reader_next(&remote->reader)) && !remote->reader.ended) {
			wait_for_ssh(&remote->ssh, NEVER);
			ssh_listen(&remote->ssh);
		}
		if (remote->header)
			return &remote->feed;
		disconnect(remote, 1000, error);
	}
	close_remote(&remote->feed);
	return NULL;
}
