#include "io/reader.h"

#include <inttypes.h>
#include <poll.h>

#include "base/text.h"
#include "io/json/json.h"

#define EVENTS_PER_BATCH 1024
#define BAD_FIRST_LINES_MAX 16
#define DAMAGE_NOTES_MAX 10 /* the rest are only counted */
#define NOISE_BYTES_MAX (1 << 20)

bool reader_line_is(const struct text_line *line, const char *type)
{
	size_t length = strlen(type);

	return line->length > 9 + length && !memcmp(line->text, "{\"type\":\"", 9) &&
	       !memcmp(line->text + 9, type, length) && line->text[9 + length] == '"';
}

/*
 * `ahead` has room for all that one line can bring about: a batch, a note, a header and the
 * message.
 */
static void push(struct reader *reader, struct message *message, struct text_place place)
{
	reader->ahead[reader->ahead_count].message = message;
	reader->ahead[reader->ahead_count++].place = place;
}

/* Ends the reading. */
static void refuse(struct reader *reader, const char *what, const char *more)
{
	reader->ended = !fail(&reader->failure, "%.150s %s%s", reader->name, what, more);
}

/* Knows the files that people give by mistake, by their first bytes. */
static const char *remedy_for(const struct text_line *line)
{
	static const char *const magics[][2] = {
		{ "\x1f\x8b", "is compressed; use: zcat FILE | sampletop --replay -" },
		{ "\xfd"
		  "7zXZ",
		  "is compressed; use: xzcat FILE | sampletop --replay -" },
		{ "\xff\xfe", "is UTF-16; convert it with: iconv -f UTF-16 -t UTF-8" },
		{ "\xfe\xff", "is UTF-16; convert it with: iconv -f UTF-16 -t UTF-8" },
		{ "sampletop ", "is plain text; --record and -J write what can be replayed" },
	};

	for (size_t i = 0; i < COUNT_OF(magics); i++)
		if (line->length >= strlen(magics[i][0]) &&
		    !memcmp(line->text, magics[i][0], strlen(magics[i][0])))
			return magics[i][1];
	return NULL;
}

static void refuse_as_damaged(struct reader *reader)
{
	refuse(reader, "is no recording that can be played: ", reader->damage.text);
	text_append(reader->failure.text, sizeof(reader->failure.text),
		    ". --record and -J write one, with a JSON object on each line");
}

/*
 * Before the first good line, damage may mean that this is no recording. After it, it costs a note.
 */
static void take_damage(struct reader *reader, const struct text_line *line, const char *why)
{
	char aside[32] = "", which[32] = "a line";
	struct error damage;

	if (line->number < UNCOUNTED) {
		snprintf(aside, sizeof(aside), ", %" PRIu64 ",", line->number);
		snprintf(which, sizeof(which), "line %" PRIu64, line->number);
	}
	if (line->unended && reader->valid) {
		push(reader,
		     message_note(true, "%.150s: the last line%s is cut short and was skipped",
				  reader->name, aside),
		     line->place);
		return;
	}
	fail(&damage, "%s is damaged, as %.200s", which, why);
	reader->frames += reader_line_is(line, "frame");
	if (!reader->damaged++)
		reader->damage = damage;
	if (reader->valid && reader->damage_notes == DAMAGE_NOTES_MAX)
		reader->untold++;
	else if (reader->valid)
		push(reader,
		     message_note(true, "%.150s: %s; it was skipped", reader->name, damage.text),
		     line->place);
	else if (reader->damaged == 1 && remedy_for(line))
		refuse(reader, remedy_for(line), "");
	else if (reader->damaged > BAD_FIRST_LINES_MAX || line->length > reader->lines.limit)
		refuse_as_damaged(reader);
	reader->damage_notes += reader->valid && !reader->untold;
}

/* For a recording whose start was cut off, as by tail. No frame is ever sent without a header. */
static void add_stand_in_header(struct reader *reader, struct text_place place)
{
	struct message *message = message_new(MSG_HEADER);

	message->header = (struct header){
		.format = FORMAT,
		.version = "",
		.host = "?",
		.kernel = "",
		.arch = "",
		.tick_hz = NONE,
		.notice = "the header is missing, so the host and its tick rate are unknown"
	};
	for (int i = 0; i < FEATURE_COUNT; i++)
		message->header.features[i].state = NONE;
	*list_add(&message->arena, &message->lines) = NULL; /* it has none to give back */
	push(reader, message, place);
}

/* Only the waiting batch can be ahead while lines are read. */
static bool join_batch(struct reader *reader, const struct message *one, struct text_place place)
{
	struct message *batch = reader->ahead_count == 1 ? reader->ahead[0].message : NULL;

	if (!batch || batch->type != MSG_EVENTS || one->type != MSG_EVENTS)
		return false;

	struct event *event = list_add(&batch->arena, &batch->events);

	*event = one->events.v[0];
	list_detach(&batch->arena, &event->to);
	*list_add(&batch->arena, &batch->lines) = arena_strdup(&batch->arena, one->lines.v[0]);
	reader->ahead[0].place = place;
	return true;
}

/*
 * Events that follow each other become one batch, since each message costs the front end a wake-up.
 */
static void take_message(struct reader *reader, struct message *message, struct text_place place)
{
	bool header = message->type == MSG_HEADER;

	if (header && message->header.format > FORMAT) {
		reader->ended = !fail(&reader->failure,
				      "%.150s has format %d, from sampletop %.40s, and this "
				      "release reads format %d; upgrade sampletop on this machine",
				      reader->name, message->header.format, message->header.version,
				      FORMAT);
		message_drop(message);
		return;
	}
	if (!reader->valid && reader->damaged)
		push(reader,
		     message_note(true, "%.150s: %s; %" PRIu64 " skipped at the start",
				  reader->name, reader->damage.text, reader->damaged),
		     place);
	if (!reader->has_header && message->type == MSG_FRAME)
		add_stand_in_header(reader, place);
	reader->valid = true;
	reader->has_header |= header || message->type == MSG_FRAME;
	reader->has_content |= !header && message->type != MSG_OTHER;
	reader->frames += message->type == MSG_FRAME;
	if (join_batch(reader, message, place))
		message_drop(message);
	else
		push(reader, message, place);
}

/* A remote shell may greet us before sampletop starts, so there all is skipped until the header. */
static void take_line(struct reader *reader, const struct text_line *line, bool too_long)
{
	struct error why = { "it is longer than the limit of 16 MB" };
	struct message *message = too_long ? NULL : json_read(line->text, line->length, &why);

	if (reader->noisy && !reader->has_header && !(message && message->type == MSG_HEADER)) {
		message_drop(message);
		if (reader_line_is(line, "header"))
			refuse(reader,
			       "sends a header of another format; use the same release on both "
			       "sides: ",
			       why.text);
		else if (too_long || line->place.offset > NOISE_BYTES_MAX)
			refuse(reader, "sends over 1 MB that is not sampletop's; check --ssh-path",
			       "");
	} else if (message) {
		take_message(reader, message, line->place);
	} else {
		take_damage(reader, line, why.text);
	}
}

static void take_lost_segment(struct reader *reader, const struct text_line *line)
{
	struct error why;

	fail(&why, "the compressed data from there to the next segment cannot be unpacked (%s)",
	     line->text);
	take_damage(reader, line, why.text);
}

static void take_end(struct reader *reader)
{
	reader->ended = true;
	if (reader->untold)
		push(reader,
		     message_note(true, "%.150s: %" PRIu64 " more damaged lines were skipped",
				  reader->name, reader->untold),
		     reader->lines.place);
	if (reader->noisy)
		return;
	if (reader->lines.input.cut && reader->valid)
		push(reader,
		     message_note(true,
				  "%.150s has no end: it was cut short, or is still being written",
				  reader->name),
		     reader->lines.place);
	if (reader->lines.input.failure)
		refuse(reader, "cannot be read: ", strerror(reader->lines.input.failure));
	else if (reader->damaged && !reader->has_content)
		refuse_as_damaged(reader);
	else if (!reader->has_header && !reader->has_content)
		refuse(reader, "has no recording in it; --record and -J write one", "");
}

/* A batch of events is held back for as long as the next line may add to it. */
static bool wants_more(const struct reader *reader)
{
	const struct message *first = reader->ahead[0].message;

	return !reader->ended &&
	       (!reader->ahead_count || (reader->ahead_count == 1 && first->type == MSG_EVENTS &&
					 first->events.n < EVENTS_PER_BATCH));
}

struct message *reader_next(struct reader *reader)
{
	struct text_line line;

	while (wants_more(reader)) {
		enum lines_result result = lines_next(&reader->lines, &line);

		if (result == LINES_LATER)
			break;
		if (result == LINES_END)
			take_end(reader);
		else if (result == LINES_DAMAGED)
			take_lost_segment(reader, &line);
		else
			take_line(reader, &line, result == LINES_TOO_LONG);
	}
	if (!reader->ahead_count)
		return NULL;

	struct message *message = reader->ahead[0].message;

	reader->place = reader->ahead[0].place;
	memmove(reader->ahead, reader->ahead + 1, --reader->ahead_count * sizeof(reader->ahead[0]));
	return message;
}

struct message *reader_wait(struct reader *reader)
{
	const struct input *input = &reader->lines.input;
	struct message *message;

	while (!(message = reader_next(reader)) && !reader->ended)
		poll(&(struct pollfd){ input->fd, POLLIN, 0 }, 1, input->has_more ? 0 : -1);
	return message;
}

static void drop_ahead(struct reader *reader)
{
	while (reader->ahead_count)
		message_drop(reader->ahead[--reader->ahead_count].message);
}

void reader_seek(struct reader *reader, struct text_place place, uint64_t number, uint64_t frames)
{
	drop_ahead(reader);
	lines_seek(&reader->lines, place, number);
	reader->frames = frames;
	reader->ended = false;
	reader->damage_notes = reader->untold = 0;
	reader->failure.text[0] = 0;
}

void reader_free(struct reader *reader)
{
	drop_ahead(reader);
	lines_free(&reader->lines);
}
