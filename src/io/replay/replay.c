#include "io/replay/replay.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "feed/descent.h"
#include "feed/narrow.h"
#include "io/reader.h"
#include "io/replay/index.h"

#define SLICE_NS (5 * NS_PER_MS) /* of work, before requests get a look */
#define PROGRESS_NS (200 * NS_PER_MS)
#define WAIT_MAX_SECONDS 10.0 /* for one frame, however long it was */
#define SPEED_MAX 1024.0

struct replay {
	struct feed feed;
	struct sink *sink;
	struct reader reader;
	struct narrowing narrowing;
	struct descent descent;
	uint64_t frames_left, size;
	bool paced, can_seek;

	struct status status;
	uint64_t status_due;
	struct message *next;	 /* read, and not yet due */
	struct message *current; /* the frame last sent */
	int64_t clock_ns;	 /* the recording's own time... */
	uint64_t clock_at;	 /* ...and when it was that */
	uint64_t steps;		 /* frames to send although it is paused */
	uint64_t rush_until;	 /* after a jump, the offset of the frame sought; else UNKNOWN */

	bool searching;
	struct index index;
	struct search search;
};

static void send_message(struct replay *replay, struct message *message)
{
	replay->sink->send(replay->sink, message);
}

/* Not during a rush, when the screen waits for the one that says that it has arrived. */
static void send_status(struct replay *replay)
{
	const struct skimmer *indexer = &replay->index.skimmer;
	struct status *status = &replay->status;
	double size = (double)MAX(replay->size, 1);

	status->frames = indexer->ended ? indexer->next.frames : UNKNOWN;
	status->indexed = indexer->ended || !replay->can_seek
				  ? NAN
				  : fmin(1, (double)indexer->lines.offset / size);
	status->sought = replay->searching
				 ? fmin(1, (double)replay->search.skimmer.lines.offset / size)
				 : NAN;
	replay->status_due = clock_now() + PROGRESS_NS;
	if (replay->paced && replay->rush_until == UNKNOWN)
		send_message(replay, message_status(status));
}

/* When it happened, by the recording's own clock. */
static int64_t instant_of(const struct replay *replay, const struct message *message)
{
	if (message->type == MSG_EVENTS && message->events.n)
		return MAX(replay->clock_ns, message->events.v[0].ns);
	return message->type == MSG_FRAME ? message->frame.end_ns : replay->clock_ns;
}

/* Details and notes belong to the frame before them, and so come at once. */
static uint64_t due_at(const struct replay *replay, const struct message *message)
{
	double seconds = ((double)instant_of(replay, message) - (double)replay->clock_ns) / 1e9;

	if (!replay->paced || !replay->current || replay->steps || replay->rush_until != UNKNOWN ||
	    (message->type != MSG_FRAME && message->type != MSG_EVENTS &&
	     message->type != MSG_HEADER))
		return 0;
	if (!replay->status.playing)
		return NEVER;
	return replay->clock_at +
	       (uint64_t)(CLAMP(seconds / replay->status.speed, 0, WAIT_MAX_SECONDS) * 1e9);
}

static void take_frame(struct replay *replay, struct message *message)
{
	if (!replay->current && !replay->status.first_time)
		replay->status.first_time = message->frame.time;
	message_keep(&replay->current, message);
	replay->steps -= replay->steps > 0;
	replay->status.frame = replay->reader.frames;
	replay->feed.finished = !message->frame.partial && !--replay->frames_left;
}

/* Sends the message that was due. */
static void release(struct replay *replay, uint64_t due)
{
	struct message *message = replay->next;
	bool frame = message->type == MSG_FRAME;
	uint64_t now = clock_now();

	replay->next = NULL;
	if (frame || message->type == MSG_EVENTS)
		replay->clock_at =
			now - due < PROGRESS_NS ? due : now; /* keep the beat, unless far behind */
	replay->clock_ns = message->type == MSG_HEADER ? 0 : instant_of(replay, message);
	narrowing_apply(&replay->narrowing, message);
	descent_apply(&replay->descent, message);
	if (frame)
		take_frame(replay, message);
	if (replay->paced && message->type == MSG_REPLY)
		message_drop(message); /* to somebody else's request */
	else
		send_message(replay, message);
	if (frame)
		send_status(replay);
}

/* A rush is the playing, at full speed, of the frames before the one that was sought. */
static void end_rush(struct replay *replay)
{
	replay->rush_until = UNKNOWN;
	replay->status.frame = search_target(&replay->search)->frames + 1;
	send_status(replay);
}

/* A screen stays at the last frame. Plain output ends with the file. */
static void reach_end(struct replay *replay)
{
	struct reader *reader = &replay->reader;

	if (!replay->paced || !replay->status.frame) {
		replay->feed.finished = true;
		replay->feed.failure = reader->failure;
		if (replay->paced && !reader->failure.text[0])
			fail(&replay->feed.failure,
			     "%.200s has no frame to show; -b prints what it has", reader->name);
	} else if (!replay->status.ended) {
		replay->status.ended = true;
		replay->status.playing = false;
		replay->steps = 0;
		if (reader->failure.text[0])
			send_message(replay, message_note(true, "%s", reader->failure.text));
		send_status(replay);
	}
}

/* Returns when there is more to do. */
static uint64_t play(struct replay *replay, uint64_t deadline)
{
	struct reader *reader = &replay->reader;

	while (!replay->feed.finished && clock_now() < deadline) {
		replay->next = replay->next ? replay->next : reader_next(reader);
		if (replay->rush_until != UNKNOWN &&
		    (replay->next ? reader->offset > replay->rush_until : reader->ended))
			end_rush(replay);
		if (!replay->next && !reader->ended) {
			replay->feed.fds[0] = reader->lines.fd;
			return NEVER;
		}
		if (!replay->next) {
			reach_end(replay);
			return NEVER;
		}

		uint64_t due = due_at(replay, replay->next);

		if (due > clock_now())
			return due;
		if (!replay->sink->room(replay->sink))
			return clock_now() + SLICE_NS;
		release(replay, due);
	}
	return 0;
}

/* Has the front end forget what it has seen, gives it the run's header, and starts the rush. */
static void jump(struct replay *replay)
{
	const struct mark *start = search_warm_up(&replay->search);
	struct reader *reader = &replay->reader;
	struct message *header = NULL;

	message_keep(&replay->next, NULL);
	descent_free(&replay->descent); /* its pids may be others' where we go */
	send_message(replay, message_new(MSG_REWIND));
	if (start->header != UNKNOWN) {
		reader_seek(reader, start->header, 0, 0);
		while (!header && !reader->ended)
			header = reader_next(reader);
	}
	if (header)
		send_message(replay, header);
	reader->has_header = header && reader->has_header;
	reader_seek(reader, start->offset, start->line, start->frames);
	replay->rush_until = search_target(&replay->search)->frame_offset;
	replay->status.ended = false;
	replay->steps = 0;
}

static void continue_search(struct replay *replay, uint64_t deadline)
{
	struct search *search = &replay->search;

	if (!search_continue(search, deadline))
		return;
	replay->searching = false;
	if (search->found)
		jump(replay);
	else
		send_message(replay,
			     message_note(false, "There is no later %s",
					  search->kind == GOAL_DROP ? "drop"
								    : "switch of source or rate"));
	send_status(replay);
}

/* Works in slices, so that a key is never kept waiting by a search or by the index. */
static uint64_t step(struct feed *feed)
{
	struct replay *replay = (struct replay *)feed;
	bool indexing = replay->can_seek && !replay->index.skimmer.ended;
	uint64_t next = 0;

	feed->fds[0] = -1;
	if (replay->searching)
		continue_search(replay, clock_now() + SLICE_NS);
	else
		next = play(replay, clock_now() + SLICE_NS);
	if (indexing && replay->current && index_extend(&replay->index, clock_now() + SLICE_NS))
		send_status(replay);
	if ((indexing || replay->searching) && clock_now() >= replay->status_due)
		send_status(replay);
	return indexing ? 0 : next;
}

/* A key builds on the one before, also if that has not arrived yet. */
static uint64_t position(const struct replay *replay)
{
	if (replay->searching && replay->search.kind == GOAL_FRAME)
		return replay->search.frame + 1;
	return replay->rush_until != UNKNOWN ? search_target(&replay->search)->frames + 1
					     : replay->status.frame;
}

/* `frame` counts from 0. The search itself runs in step(). */
static void seek(struct replay *replay, enum goal_kind kind, uint64_t frame, int64_t time)
{
	if (!replay->can_seek) {
		send_message(replay, message_note(true, "Standard input plays forward only; replay "
							"a file to move about in it"));
		return;
	}
	replay->status.frame = position(replay);
	replay->rush_until = UNKNOWN;
	replay->search.kind = kind;
	replay->search.frame = frame;
	replay->search.time = time;
	search_start(&replay->search, &replay->index);
	replay->searching = true;
}

/* The frame on the screen is played again, through the new filter. */
static void narrow(struct replay *replay, const struct request *request)
{
	struct error error;

	if (!narrowing_set(&replay->narrowing, &request->settings, &error))
		send_message(replay, message_note(true, "%s", error.text));
	else if (replay->can_seek)
		seek(replay, GOAL_FRAME, MAX(position(replay), 1) - 1, 0);
}

static void take_request(struct feed *feed, const struct request *request)
{
	struct replay *replay = (struct replay *)feed;
	struct status *status = &replay->status;
	uint64_t at = position(replay);

	switch (request->op) {
	case OP_PLAY:
		if (status->ended && !replay->searching)
			seek(replay, GOAL_FRAME, 0, 0);
		status->playing = !status->playing && (!status->ended || replay->searching);
		replay->clock_at = clock_now();
		break;
	case OP_SPEED:
		status->speed =
			CLAMP(ldexp(status->speed, (int)request->amount), 1 / 8.0, SPEED_MAX);
		break;
	case OP_STEP:
		status->playing = false;
		if (request->amount < 0 || replay->searching || replay->rush_until != UNKNOWN)
			seek(replay, GOAL_FRAME,
			     (uint64_t)MAX(0, (int64_t)(at + replay->steps) - 1 + request->amount),
			     0);
		else if (!status->ended)
			replay->steps++;
		break;
	case OP_SEEK:
	case OP_NEXT_SWITCH:
	case OP_NEXT_DROP:
		seek(replay,
		     request->op == OP_SEEK	   ? GOAL_TIME
		     : request->op == OP_NEXT_DROP ? GOAL_DROP
						   : GOAL_SWITCH,
		     at, request->amount);
		status->playing &= !replay->searching;
		break;
	case OP_IPI_FILTER:
		narrow(replay, request);
		break;
	default:
		return;
	}
	send_status(replay);
}

static void finish(struct feed *feed)
{
	feed->finished = true;
}

static void close_replay(struct feed *feed)
{
	struct replay *replay = (struct replay *)feed;

	close(replay->reader.lines.fd);
	reader_free(&replay->reader);
	lines_free(&replay->index.skimmer.lines);
	lines_free(&replay->search.skimmer.lines);
	message_drop(replay->next);
	message_drop(replay->current);
	descent_free(&replay->descent);
	free(replay);
}

/* What is no recording is refused before a screen opens. */
static bool read_first(struct replay *replay, struct error *error)
{
	struct reader *reader = &replay->reader;

	while (!(replay->next = reader_next(reader)) && !reader->ended)
		poll(&(struct pollfd){ reader->lines.fd, POLLIN, 0 }, 1, -1);
	*error = reader->failure;
	return replay->next;
}

struct feed *replay_open(const char *path, const struct setup *setup, bool paced, struct sink *sink,
			 struct error *error)
{
	bool piped = !strcmp(path, "-");
	int fd = piped ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)
		       : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	struct stat file;

	if (fd < 0 || fstat(fd, &file)) {
		fail(error,
		     "cannot open %.200s: %s; give --replay a file that --record or -J wrote", path,
		     strerror(errno));
		return NULL;
	}

	struct replay *replay = xcalloc(1, sizeof(*replay));

	replay->feed = (struct feed){ .step = step,
				      .request = take_request,
				      .finish = finish,
				      .close = close_replay,
				      .fds = { -1, -1 } };
	replay->sink = sink;
	replay->descent.filter = &setup->filter;
	replay->reader =
		(struct reader){ lines_open(fd, LINE_BYTES_MAX), piped ? "standard input" : path };
	replay->frames_left = setup->frames;
	replay->size = (uint64_t)file.st_size;
	replay->paced = paced;
	replay->can_seek = paced && !piped && replay->reader.lines.seekable;
	replay->status = (struct status){ .playing = true, .speed = 1 };
	replay->rush_until = UNKNOWN;
	index_open(&replay->index, fd);
	if ((!isatty(fd) ||
	     fail_usage(error, "--replay - reads a pipe or a file, and this is a terminal")) &&
	    narrowing_set(&replay->narrowing, &setup->settings, error) && read_first(replay, error))
		return &replay->feed;
	close_replay(&replay->feed);
	return NULL;
}
