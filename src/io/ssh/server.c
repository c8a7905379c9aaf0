#include "io/ssh/server.h"

#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "io/json/json.h"
#include "io/lines.h"
#include "io/text.h"

#define REQUEST_BYTES_MAX 65536
#define REQUESTS_OPEN_MAX 16
#define OUTPUT_BYTES_MAX (64 << 20)
#define PROMPT_NS (300 * NS_PER_MS)  /* a reader that takes longer is behind */
#define SILENCE_NS (60 * NS_PER_SEC) /* after which it is gone */
#define LAST_WORDS_NS NS_PER_SEC     /* for what is left to write, once the input has ended */
#define FRAMES_IN_FLIGHT_MAX 16
#define WINDOW_MIN 64

/*
 * Pipes, sshd and TCP hold minutes of frames for a slow link. So the reader says what it has had,
 * and only what it can soon take is written.
 */
struct server {
	struct port *port;
	struct lines requests;
	bool restricted;
	unsigned open_requests;
	uint64_t closing; /* the deadline, once the input has ended; else NEVER */
	bool ended;	  /* the feed has */

	char *output;
	size_t output_size, written;
	uint64_t output_since;

	bool acknowledging;
	struct traffic sent, taken, skipped;
	uint64_t sent_at[FRAMES_IN_FLIGHT_MAX];
	struct message *waiting;  /* the latest frame that could not be sent yet */
	uint64_t window;	  /* events that may be in flight */
	uint64_t probe, probe_at; /* a count of events sent, and when; 0 for none */
	bool slow;
};

/* Behind what is still waiting to be written. */
static void append(struct server *server, const struct message *message)
{
	size_t size, rest = server->output_size - server->written;
	char *text = json_text(message, NULL, &size);

	if (rest) {
		char *joined =
			memcpy(xcalloc(rest + size, 1), server->output + server->written, rest);

		memcpy(joined + rest, text, size);
		free(text);
		text = joined;
	} else {
		server->output_since = clock_now();
	}
	free(server->output);
	server->output = text;
	server->output_size = rest + size;
	server->written = 0;
}

static void report_skipped(struct server *server)
{
	if (server->skipped.frames || server->skipped.events)
		append(server, &(struct message){ MSG_SKIPPED, .skipped = server->skipped });
	server->skipped = (struct traffic){ 0 };
}

/* When the oldest frame that has not been acknowledged was sent, or NEVER. */
static uint64_t oldest_in_flight(const struct server *server)
{
	if (server->acknowledging && server->sent.frames > server->taken.frames)
		return server->sent_at[server->taken.frames % FRAMES_IN_FLIGHT_MAX];
	return NEVER;
}

static bool output_stalls(const struct server *server)
{
	return server->written < server->output_size &&
	       clock_now() > server->output_since + PROMPT_NS;
}

/* A reader that is behind gets no frame until it has caught up, and then only the latest. */
static void send_waiting(struct server *server)
{
	uint64_t in_flight = server->acknowledging ? server->sent.frames - server->taken.frames : 0;
	bool behind = output_stalls(server) || in_flight >= FRAMES_IN_FLIGHT_MAX ||
		      (in_flight >= 2 && clock_now() > oldest_in_flight(server) + PROMPT_NS);

	if (!server->waiting || (behind && !server->ended))
		return;
	report_skipped(server);
	append(server, server->waiting);
	message_keep(&server->waiting, NULL);
	server->sent_at[server->sent.frames++ % FRAMES_IN_FLIGHT_MAX] = clock_now();
}

static uint64_t event_room(const struct server *server)
{
	if (!server->acknowledging)
		return output_stalls(server) ? 0 : QUEUED_EVENTS_MAX;
	return server->window - MIN(server->window, server->sent.events - server->taken.events);
}

/* On a fast link the ring holds events back for us. On a slow one they would only grow old. */
static void send_events(struct server *server, const struct message *message)
{
	struct message part = { MSG_EVENTS, .events = message->events };

	if (server->slow)
		part.events.n = MIN(part.events.n, event_room(server));
	for (size_t i = part.events.n; i < message->events.n; i++)
		server->skipped.events +=
			message->events.v[i].kind == EVENT_GAP ? message->events.v[i].lost : 1;
	if (!part.events.n)
		return;
	append(server, &part);
	report_skipped(server);
	server->sent.events += part.events.n;
	if (!server->probe) {
		server->probe = server->sent.events;
		server->probe_at = clock_now();
	}
}

static void take_message(struct server *server, struct message *message)
{
	if (message->type == MSG_FRAME) {
		server->skipped.frames += server->waiting != NULL;
		message_keep(&server->waiting, message);
	} else if (message->type == MSG_EVENTS) {
		send_events(server, message);
	} else if (message->type == MSG_SKIPPED) {
		traffic_add(&server->skipped, message->skipped);
	} else if (message->type == MSG_NOTE) {
		text_write_error(message->note.text);
	} else if (message->type != MSG_DETAIL || !server->waiting) {
		append(server, message);
	}
	server->open_requests -= message->type == MSG_REPLY;
	server->ended |= message->type == MSG_END;
	send_waiting(server);
}

/*
 * The window for events doubles while it is in use and its probe comes back in time, and else
 * halves.
 */
static void take_ack(struct server *server, struct traffic taken)
{
	bool full = event_room(server) < server->window / 2;

	server->acknowledging = true;
	server->taken = (struct traffic){ MIN(taken.frames, server->sent.frames),
					  MIN(taken.events, server->sent.events) };
	if (!server->probe || server->taken.events < server->probe)
		return;

	bool late = clock_now() > server->probe_at + PROMPT_NS;

	server->window = CLAMP(late ? server->window / 2 : server->window << full, WINDOW_MIN,
			       QUEUED_EVENTS_MAX);
	server->slow = server->window < QUEUED_EVENTS_MAX / 16 && (late || server->slow);
	server->probe = 0;
}

static bool is_allowed(const struct server *server, const struct request *request,
		       struct error *why)
{
	if (server->restricted && request->op == OP_SPAN_ADD &&
	    span_spec_probes_file(request->span))
		return fail(why, SPAN_IS_RESTRICTED);
	return !server->restricted || !request->force ||
	       fail(why,
		    "--serve=restricted forces no rate; start sampletop with --force for that");
}

/* A line that will not do gets a refusal, so that a script is never left waiting. */
static void take_line(struct server *server, const struct text_line *line, bool too_long)
{
	struct message *message = message_new(MSG_REQUEST);
	struct error why = { "it is longer than the limit of 64 kB" }, error;

	message->request.id = UNKNOWN;
	if (too_long || !json_read_request(line->text, line->length, message, &why) ||
	    !is_allowed(server, &message->request, &why)) {
		fail(&error, "request line %" PRIu64 " will not do: %.400s", line->number,
		     why.text);
		append(server, &(struct message){ MSG_REPLY,
						  .reply = { message->request.id, .why = error.text,
							     .source.name = NONE } });
	} else if (message->request.op == OP_ACK) {
		take_ack(server, message->request.taken);
	} else {
		server->open_requests++;
		queue_push(&server->port->requests, message_hold(message));
	}
	message_drop(message);
}

/* At the end of the input the feed is asked to finish, behind the requests that are still open. */
static void take_input(struct server *server)
{
	struct text_line line;

	while (server->closing == NEVER && server->open_requests < REQUESTS_OPEN_MAX) {
		enum lines_result result = lines_next(&server->requests, &line);

		if (result == LINES_LATER)
			return;
		if (result != LINES_END) {
			take_line(server, &line, result == LINES_TOO_LONG);
		} else if (server->open_requests) {
			return;
		} else {
			server->closing = clock_now() + LAST_WORDS_NS;
			queue_push(&server->port->requests, message_new(MSG_FINISH));
		}
	}
}

/* A pipe that is ready takes PIPE_BUF bytes without blocking. False if the reader is gone. */
static bool flush(struct server *server)
{
	while (server->written < server->output_size &&
	       poll(&(struct pollfd){ STDOUT_FILENO, POLLOUT, 0 }, 1, 0) > 0) {
		ssize_t done = write(STDOUT_FILENO, server->output + server->written,
				     MIN(server->output_size - server->written, PIPE_BUF));

		if (done < 0)
			return false;
		server->written += (size_t)done;
		if (server->closing != NEVER)
			server->closing = clock_now() + LAST_WORDS_NS;
	}
	return server->output_size - server->written < OUTPUT_BYTES_MAX;
}

/* One turn: messages, requests, output, and then a wait. False when there is to be no other. */
static bool serve_once(struct server *server)
{
	for (struct message *message; (message = queue_pop(&server->port->messages));
	     message_drop(message))
		take_message(server, message);
	if (server->output) /* the header comes first */
		take_input(server);
	if (!flush(server))
		return false;
	send_waiting(server);
	server->port->event_room = server->slow ? QUEUED_EVENTS_MAX : event_room(server);

	bool pending = server->written < server->output_size;
	bool listening = server->output && !server->requests.input.ended &&
			 server->open_requests < REQUESTS_OPEN_MAX;
	uint64_t oldest = oldest_in_flight(server);
	uint64_t deadline = MIN(pending ? server->closing : NEVER,
				oldest == NEVER ? NEVER : oldest + SILENCE_NS);
	struct pollfd waits[] = { { STDOUT_FILENO, pending ? POLLOUT : 0, 0 },
				  { server->port->messages.fd, POLLIN, 0 },
				  { listening ? STDIN_FILENO : -1, POLLIN, 0 } };

	return (pending || !server->ended) &&
	       poll(waits, COUNT_OF(waits), clock_ms_until(deadline)) &&
	       !(waits[0].revents & ~POLLOUT);
}

void server_run(struct port *port, bool restricted)
{
	struct server server = { port, lines_open(STDIN_FILENO, REQUEST_BYTES_MAX), restricted,
				 .closing = NEVER, .window = 8 * WINDOW_MIN };

	while (serve_once(&server))
		continue;
	message_drop(server.waiting);
	lines_free(&server.requests);
	free(server.output);
}
