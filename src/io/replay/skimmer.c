#include "io/replay/skimmer.h"

#include <ctype.h>

#include "base/date.h"
#include "io/json/json.h"
#include "io/reader.h"
#include "model/names.h"

/* Just behind `key`, or NULL. A key cannot hide in a string, whose quotes are escaped. */
static const char *behind(const char *from, const char *end, const char *key)
{
	const char *found = from ? memmem(from, (size_t)(end - from), key, strlen(key)) : NULL;

	return found ? found + strlen(key) : NULL;
}

/* The text behind `key`, up to a quote. */
static bool value_of(const char *from, const char *end, const char *key, char *out, size_t size)
{
	size_t used = 0;

	for (from = behind(from, end, key); from && from < end && *from != '"' && used < size - 1;)
		out[used++] = *from++;
	out[used] = 0;
	return used;
}

bool glance_may_have_drops(const struct glance *glance)
{
	const char *at = glance->line.text, *end = at + glance->line.length;

	while ((at = behind(at, end, "\"dropped\":"))) {
		while (at < end && isspace((unsigned char)*at))
			at++;
		if (at < end && *at >= '1' && *at <= '9')
			return true;
	}
	return false;
}

/* The CPUs' shares lie between the start of their list and that of the tasks. */
static double load_of_ours(const char *text, const char *end)
{
	static const char *const busy[] = { "\"user\":", "\"kernel\":", "\"softirq\":",
					    "\"guest\":" };
	const char *at = behind(text, end, "\"cpus\":[{"), *tasks = behind(at, end, "\"tasks\":");
	double load = NAN;
	char number[16];

	end = tasks ? tasks : end;
	while ((at = behind(at, end, "\"pct\":{"))) {
		const char *close = memchr(at, '}', (size_t)(end - at));

		for (size_t i = 0; close && i < COUNT_OF(busy); i++)
			if (value_of(at, close, busy[i], number, sizeof(number)))
				load = fmax(0, load) +
				       fmin(fmax(0, strtod(number, NULL)), 100) / 100;
	}
	return load;
}

/* A frame as we write it gives these up at a hundredth of the cost of parsing it. */
static bool glance_at_ours(struct glance *glance)
{
	const char *text = glance->line.text, *end = text + glance->line.length;
	char time[48], name[16], hz[16];

	if (glance->line.unended || !reader_line_is(&glance->line, "frame") ||
	    !value_of(text, end, "\"time\":\"", time, sizeof(time)) ||
	    !value_of(text, end, "\"source\":{\"name\":\"", name, sizeof(name)) ||
	    !value_of(text, end, ",\"hz\":", hz, sizeof(hz)) ||
	    !date_parse_rfc3339(time, &glance->mark.time))
		return false;
	glance->source = (struct source){ NONE, hz[0] == 'n' ? NONE : (int)strtol(hz, NULL, 10) };
	for (int i = 0; source_names[i]; i++)
		glance->source.name = strcmp(name, source_names[i]) ? glance->source.name : i;
	glance->load = load_of_ours(text, end);
	return true;
}

/* A frame that is damaged still has its number. */
static enum skimmed glance_at_any(struct skimmer *skimmer, struct glance *glance)
{
	const struct text_line *line = &glance->line;
	struct error ignored;
	struct message *message = json_read(line->text, line->length, &ignored);
	enum message_type type = message					   ? message->type
				 : reader_line_is(line, "frame") && !line->unended ? MSG_FRAME
										   : MSG_OTHER;

	if (type == MSG_HEADER)
		skimmer->next = (struct mark){ .place = skimmer->lines.place,
					       .line = skimmer->lines.number,
					       .frames = skimmer->next.frames,
					       .bytes = skimmer->bytes,
					       .has_header = true,
					       .header = line->place };
	if (message && type == MSG_FRAME) {
		glance->mark.time = message->frame.time;
		glance->source = message->frame.source;
		glance->load = frame_load(&message->frame);
	}
	message_drop(message);
	return type == MSG_FRAME     ? SKIMMED_FRAME
	       : type == MSG_TRIGGER ? SKIMMED_TRIGGER
				     : SKIMMED_NOTHING;
}

void skimmer_start(struct skimmer *skimmer, int fd, const struct mark *from)
{
	if (!skimmer->lines.limit)
		skimmer->lines = lines_open_recording(fd);
	lines_seek(&skimmer->lines, from->place, from->line);
	skimmer->next = *from;
	skimmer->bytes = from->bytes;
	skimmer->ended = false;
}

enum skimmed skimmer_next(struct skimmer *skimmer, struct glance *glance)
{
	struct mark *next = &skimmer->next;

	*glance = (struct glance){ .mark = *next, .load = NAN };

	enum lines_result result = lines_next(&skimmer->lines, &glance->line);

	skimmer->ended = result == LINES_END;
	if (result != LINES_READY)
		return SKIMMED_NOTHING;
	skimmer->bytes += glance->line.length;
	if (reader_line_is(&glance->line, "event"))
		return SKIMMED_NOTHING;

	enum skimmed found =
		glance_at_ours(glance) ? SKIMMED_FRAME : glance_at_any(skimmer, glance);

	if (found == SKIMMED_FRAME) {
		next->frame_place = glance->mark.frame_place = glance->line.place;
		next->place = skimmer->lines.place;
		next->line = skimmer->lines.number;
		next->time = glance->mark.time;
		next->bytes = skimmer->bytes;
		next->frames++;
	}
	return found;
}
