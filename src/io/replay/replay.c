#include "io/replay/replay.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "io/replay/moves.h"

#define SLICE_NS (5 * NS_PER_MS) /* of work, before requests get a look */
#define FAR_BEHIND_NS (200 * NS_PER_MS)
#define TIMELINE_NS (200 * NS_PER_MS) /* between two, while it grows */
#define WAIT_MAX_SECONDS 10.0	      /* for one frame, however long it was */
#define SPEED_MAX 1024.0
#define DEFERRED_MAX 64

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

	if (!replay->paced || !replay->current || replay->steps || replay->rushing ||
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
	if (!replay->summing)
		moves_leave_sum(replay);
	else if (replay->current && replay->reader.frames > replay->ends[0].number)
		replay->sum_has_switch |=
			!source_equal(message->frame.source, replay->current->frame.source);
	message_keep(&replay->current, message);
	replay->place = replay->reader.place;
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
		replay->clock_at = now - due < FAR_BEHIND_NS
					   ? due
					   : now; /* keep the beat, unless far behind */
	replay->clock_ns = message->type == MSG_HEADER ? 0 : instant_of(replay, message);
	narrowing_apply(&replay->narrowing, message);
	descent_apply(&replay->descent, message);
	if (frame)
		take_frame(replay, message);
	if (replay->paced && message->type == MSG_REPLY)
		message_drop(message); /* to somebody else's request */
	else
		replay_send(replay, message);
	if (frame)
		replay_send_status(replay);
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
			replay_send(replay, message_note(true, "%s", reader->failure.text));
		replay_send_status(replay);
	}
}

/* Returns when there is more to do. */
static uint64_t play(struct replay *replay, uint64_t deadline)
{
	struct reader *reader = &replay->reader;

	while (!replay->feed.finished && clock_now() < deadline) {
		replay->next = replay->next ? replay->next : reader_next(reader);
		if (replay->rushing &&
		    (replay->next ? place_is_before(replay->rush_end.place, reader->place)
				  : reader->ended))
			moves_arrive(replay);
		if (!replay->next && !reader->ended) {
			replay->feed.fds[0] = reader->lines.input.fd;
			return reader->lines.input.has_more ? 0 : NEVER;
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

/* The frame on the screen is played again, through the new filter. */
static void narrow(struct replay *replay, const struct request *request)
{
	struct error error;

	if (narrowing_set(&replay->narrowing, &request->settings, &error))
		moves_again(replay);
	else
		replay_send(replay, message_note(true, "%s", error.text));
}

static void obey(struct replay *replay, const struct request *request)
{
	struct status *status = &replay->status;

	if (request->op == OP_PLAY) {
		if (status->ended && !replay->searching)
			moves_seek(replay, (struct goal){ .kind = GOAL_FRAME });
		status->playing = !status->playing && (!status->ended || replay->searching);
		replay->clock_at = clock_now();
	} else if (request->op == OP_SPEED) {
		status->speed =
			CLAMP(ldexp(status->speed, (int)request->amount), 1 / 8.0, SPEED_MAX);
	} else if (request->op == OP_IPI_FILTER) {
		narrow(replay, request);
	} else if (!moves_take_request(replay, request)) {
		return;
	}
	replay_send_status(replay);
}

static void forget_deferred(struct replay *replay)
{
	list_each(request, &replay->deferred)
		message_drop(*request);
	replay->deferred.n = 0;
}

/* Once one request waits, those after it do too, to keep their order. */
static void take_request(struct feed *feed, const struct request *request)
{
	struct replay *replay = (struct replay *)feed;

	if (request->op == OP_STOP)
		forget_deferred(replay);
	if (!replay->deferred.n && !moves_must_wait(replay, request->op))
		obey(replay, request);
	else if (replay->deferred.n < DEFERRED_MAX)
		*list_add(NULL, &replay->deferred) = message_request(request);
}

static bool obey_deferred(struct replay *replay)
{
	struct message *first = replay->deferred.n ? replay->deferred.v[0] : NULL;

	if (!first || moves_must_wait(replay, first->request.op))
		return false;
	list_keep(each, &replay->deferred, *each != first);
	obey(replay, &first->request);
	message_drop(first);
	return true;
}

static void extend_index(struct replay *replay)
{
	bool done = index_extend(&replay->index, clock_now() + SLICE_NS);

	if (!done && clock_now() < replay->timeline_due)
		return;
	replay->timeline_due = clock_now() + TIMELINE_NS;
	replay_send_timeline(replay);
	replay_send_status(replay);
}

/* Works in slices, so that a key is never kept waiting by a search or by the index. */
static uint64_t step(struct feed *feed)
{
	struct replay *replay = (struct replay *)feed;
	bool indexing = replay->can_seek && !replay->index.skimmer.ended;
	uint64_t next = 0;

	feed->fds[0] = -1;
	if (replay->searching)
		moves_continue(replay, clock_now() + SLICE_NS);
	else
		next = play(replay, clock_now() + SLICE_NS);
	if (indexing && replay->current)
		extend_index(replay);
	moves_settle(replay);
	if (replay->searching && clock_now() >= replay->status_due)
		replay_send_status(replay);
	return obey_deferred(replay) || indexing || replay->searching ? 0 : next;
}

static void finish(struct feed *feed)
{
	feed->finished = true;
}

static void close_replay(struct feed *feed)
{
	struct replay *replay = (struct replay *)feed;

	close(replay->reader.lines.input.fd);
	reader_free(&replay->reader);
	index_free(&replay->index);
	search_free(&replay->search);
	forget_deferred(replay);
	free(replay->deferred.v);
	message_drop(replay->next);
	message_drop(replay->current);
	descent_free(&replay->descent);
	free(replay);
}

/* What is no recording is refused before a screen opens. */
static bool read_first(struct replay *replay, struct error *error)
{
	replay->next = reader_wait(&replay->reader);
	*error = replay->reader.failure;
	return replay->next;
}

/* A screen opens, paused, where a condition first holds, or else at a snapshot's moment. */
static void choose_start(struct replay *replay, const condition_list *conditions)
{
	int64_t moment = replay->next->type == MSG_HEADER ? replay->next->header.moment : 0;
	struct error ignored;

	list_each(condition, conditions)
		episodes_add(&replay->search.conditions, condition, &ignored);
	replay->match_kind = conditions->n ? GOAL_CONDITION : GOAL_TRIGGER;
	replay->search_is_due = replay->paced && conditions->n;
	if (replay->can_seek && moment && !conditions->n)
		moves_seek(replay, (struct goal){ .kind = GOAL_TIME, .time = moment });
	replay->status.playing = !replay->can_seek || (!moment && !conditions->n);
}

struct feed *replay_open(const char *path, const struct setup *setup,
			 const condition_list *conditions, bool paced, struct sink *sink,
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
		(struct reader){ lines_open_recording(fd), piped ? "standard input" : path };
	replay->frames_left = setup->frames;
	replay->paced = paced;
	replay->can_seek = paced && !piped && replay->reader.lines.input.seekable;
	replay->status = (struct status){ .speed = 1 };
	episodes_init(&replay->search.conditions, 0, &setup->filter);
	if (replay->can_seek)
		index_open(&replay->index, fd, (uint64_t)file.st_size);
	if ((!isatty(fd) ||
	     fail_usage(error, "--replay - reads a pipe or a file, and this is a terminal")) &&
	    narrowing_set(&replay->narrowing, &setup->settings, error) &&
	    read_first(replay, error)) {
		choose_start(replay, conditions);
		return &replay->feed;
	}
	close_replay(&replay->feed);
	return NULL;
}
