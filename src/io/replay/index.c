#include "io/replay/index.h"

#include "base/clock.h"
#include "base/date.h"
#include "io/json/json.h"
#include "io/reader.h"
#include "model/names.h"

#define WARM_UP_BYTES (2 << 20)

/* What a search needs to know of one frame. */
struct glance {
	struct mark mark;
	struct source source;
	bool dropped;
};

/* The text after `key`, up to a quote. A key cannot hide in a string, whose quotes are escaped. */
static const char *after(const char *text, size_t length, const char *key, char *out, size_t size)
{
	const char *found = memmem(text, length, key, strlen(key));
	size_t used = 0;

	for (found = found ? found + strlen(key) : text + length;
	     found < text + length && *found != '"' && used < size - 1;)
		out[used++] = *found++;
	out[used] = 0;
	return used ? found : NULL;
}

/* Any field of that name will do, so this only says which frames are worth parsing. */
static bool may_have_drops(const struct text_line *line)
{
	const char *at = line->text, *end = at + line->length;
	char digit[2];

	while ((at = after(at, (size_t)(end - at), "\"dropped\":", digit, sizeof(digit))))
		if (digit[0] >= '1' && digit[0] <= '9')
			return true;
	return false;
}

/* A frame as we write it gives these up at a hundredth of the cost of parsing it. */
static bool glance_at_ours(const struct text_line *line, struct glance *glance)
{
	char time[48], name[16], hz[16];

	if (!reader_line_is(line, "frame") ||
	    !after(line->text, line->length, "\"time\":\"", time, sizeof(time)) ||
	    !after(line->text, line->length, "\"source\":{\"name\":\"", name, sizeof(name)) ||
	    !after(line->text, line->length, ",\"hz\":", hz, sizeof(hz)) ||
	    !date_parse_rfc3339(time, &glance->mark.time))
		return false;
	glance->source = (struct source){ NONE, hz[0] == 'n' ? NONE : (int)strtol(hz, NULL, 10) };
	for (int i = 0; source_names[i]; i++)
		glance->source.name = strcmp(name, source_names[i]) ? glance->source.name : i;
	return true;
}

/* Returns whether it is a frame. */
static bool glance_at(struct skimmer *skimmer, const struct text_line *line, bool want_drops,
		      struct glance *glance)
{
	struct error ignored;

	*glance = (struct glance){ skimmer->next };
	if (reader_line_is(line, "event"))
		return false;
	if (!line->unended && glance_at_ours(line, glance) && !(want_drops && may_have_drops(line)))
		return true;

	struct message *message = json_read(line->text, line->length, &ignored);
	bool frame = message ? message->type == MSG_FRAME
			     : reader_line_is(line, "frame") && !line->unended;

	if (message && message->type == MSG_HEADER)
		skimmer->next = (struct mark){ skimmer->lines.offset, skimmer->lines.number,
					       skimmer->next.frames, line->offset };
	if (message && frame) {
		glance->mark.time = message->frame.time;
		glance->source = message->frame.source;
		list_each(ring, &message->frame.rings)
			glance->dropped |= real(ring->dropped) > 0;
	}
	message_drop(message);
	return frame;
}

/* False at the end, or at the deadline. */
static bool skim(struct skimmer *skimmer, bool want_drops, uint64_t deadline, struct glance *glance)
{
	struct text_line line;

	while (!skimmer->ended) {
		enum lines_result result = lines_next(&skimmer->lines, &line);

		skimmer->ended = result == LINES_END;
		if (result == LINES_LATER && clock_now() >= deadline)
			break;
		if (result != LINES_READY || !glance_at(skimmer, &line, want_drops, glance))
			continue;
		glance->mark.frame_offset = line.offset;
		skimmer->next = (struct mark){ skimmer->lines.offset, skimmer->lines.number,
					       skimmer->next.frames + 1, skimmer->next.header,
					       .time = glance->mark.time };
		return true;
	}
	return false;
}

void index_open(struct index *index, int fd)
{
	index->skimmer = (struct skimmer){ lines_open(fd, LINE_BYTES_MAX), { .header = UNKNOWN } };
	index->marks[0] = index->skimmer.next;
	index->stride = 1;
}

/* When the marks are full, every second one goes, so any length of file takes the same memory. */
bool index_extend(struct index *index, uint64_t deadline)
{
	struct glance glance;

	while (skim(&index->skimmer, false, deadline, &glance)) {
		if (glance.mark.frames % index->stride)
			continue;
		if (index->count == MARKS_MAX) {
			for (index->count = 0; index->count < MARKS_MAX / 2; index->count++)
				index->marks[index->count] = index->marks[2 * index->count];
			index->stride *= 2;
		}
		index->marks[index->count++] = glance.mark;
	}
	return index->skimmer.ended;
}

/* Recordings that were joined may be in any order, so times need not rise. */
static uint64_t frame_near(const struct index *index, int64_t time)
{
	const struct mark *best = index->marks;

	for (const struct mark *mark = best; mark < index->marks + index->count; mark++)
		if (mark->time <= time ? best->time > time || mark->time > best->time
				       : mark->time < best->time)
			best = mark;
	return best->frames;
}

/* Starts at a mark far enough back that the frames to warm up with are passed on the way. */
void search_start(struct search *search, const struct index *index)
{
	if (search->kind == GOAL_TIME)
		search->frame = frame_near(index, search->time);

	uint64_t place = (search->frame - MIN(search->frame, WARM_UP_FRAMES)) / index->stride;
	const struct mark *mark = &index->marks[MIN(place, MAX(index->count, 1) - 1)];

	lines_free(&search->skimmer.lines);
	search->skimmer =
		(struct skimmer){ lines_open(index->skimmer.lines.fd, LINE_BYTES_MAX), *mark };
	lines_seek(&search->skimmer.lines, mark->offset, mark->line);
	search->passed = 0;
	search->found = false;
}

static bool is_goal(const struct search *search, const struct glance *glance)
{
	if (glance->mark.frames < search->frame)
		return false;
	if (search->kind == GOAL_SWITCH)
		return search->passed > 1 && !source_equal(glance->source, search->source);
	return search->kind == GOAL_DROP
		       ? glance->dropped
		       : search->kind == GOAL_FRAME || glance->mark.time >= search->time;
}

bool search_continue(struct search *search, uint64_t deadline)
{
	struct glance glance;

	while (!search->found &&
	       skim(&search->skimmer, search->kind == GOAL_DROP, deadline, &glance)) {
		search->trail[search->passed++ % WARM_UP_FRAMES] = glance.mark;
		search->found = is_goal(search, &glance);
		search->source = glance.source;
	}
	if (search->skimmer.ended && (search->kind == GOAL_FRAME || search->kind == GOAL_TIME))
		search->found = search->passed;
	return search->found || search->skimmer.ended;
}

/* The trail is a ring of the last frames passed; 0 steps is the latest. */
static const struct mark *trail_back(const struct search *search, uint64_t steps)
{
	return &search->trail[(search->passed - 1 - steps) % WARM_UP_FRAMES];
}

const struct mark *search_target(const struct search *search)
{
	return trail_back(search, 0);
}

/* As far back as the trail goes, but within one run and within WARM_UP_BYTES. */
const struct mark *search_warm_up(const struct search *search)
{
	const struct mark *target = search_target(search);
	uint64_t steps = 0;

	while (steps + 1 < MIN(search->passed, WARM_UP_FRAMES) &&
	       target->frame_offset - trail_back(search, steps + 1)->offset <= WARM_UP_BYTES &&
	       trail_back(search, steps + 1)->header == target->header)
		steps++;
	return trail_back(search, steps);
}
