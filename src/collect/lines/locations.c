#include "collect/lines/locations.h"

#include <limits.h>

#include "base/text.h"
#include "collect/symbols/demangle.h"
#include "model/stacks/functions.h"

/* In an answer, each frame is this, and then its name and its source, each ended by NUL. */
struct sent_frame {
	uint64_t offset;
	int32_t line;
	uint32_t place; /* among that offset's */
};

void locations_write(FILE *answer, uint64_t offset, const struct source_frame *frames, int count)
{
	for (int i = 0; i < count; i++) {
		const struct source_frame *frame = &frames[i];
		const char *source = frame->source ? frame->source : "";
		char *plain = frame->name ? demangle_name(frame->name) : NULL;
		/* A folder that is relative itself is part of the source already. */
		bool is_joined =
			*source && *source != '/' && frame->folder && *frame->folder == '/';

		fwrite(&(struct sent_frame){ offset, frame->line, (uint32_t)i },
		       sizeof(struct sent_frame), 1, answer);
		fprintf(answer, "%.*s%c%s%s%s%c", FUNCTION_NAME_MAX,
			plain	      ? plain
			: frame->name ? frame->name
				      : "",
			0, is_joined ? frame->folder : "", is_joined ? "/" : "", source, 0);
		free(plain);
	}
}

/* NULL for one that is empty or too long. Moves past it. */
static const char *take_text(struct locations *locations, const char **at, const char *end,
			     size_t most)
{
	const char *text = *at;
	size_t length = strnlen(text, (size_t)(end - text));

	*at = text + length < end ? text + length + 1 : end;
	if (!length || length > most || text + length == end)
		return NULL;
	if (!locations->texts.key_size)
		locations->texts = MAP_OF(uint64_t, const char *);

	const char **kept = map_get(&locations->texts, &(uint64_t){ text_hash(text) });

	return *kept ? *kept : (*kept = arena_strdup(&locations->arena, text));
}

void locations_read(struct locations *locations, const char *answer, size_t size)
{
	struct sent_frame sent;

	for (const char *at = answer, *end = at + size; (size_t)(end - at) >= sizeof(sent);) {
		memcpy(&sent, at, sizeof(sent));
		at += sizeof(sent);

		struct location *location = map_find(&locations->by_offset, &sent.offset);
		const char *name = take_text(locations, &at, end, FUNCTION_NAME_MAX);
		const char *source = take_text(locations, &at, end, PATH_MAX);
		bool has_line = source && sent.line > 0;

		if (!location || location->is_answered || sent.place != location->count ||
		    sent.place >= SOURCE_FRAMES_MAX ||
		    (sent.place && location->first + sent.place != locations->frames.n))
			continue;
		location->first = (uint32_t)locations->frames.n - location->count++;
		*list_add(NULL, &locations->frames) =
			(struct source_frame){ name, NULL, has_line ? source : NULL,
					       has_line ? sent.line : 0 };
	}
}

struct location *locations_get(struct locations *locations, uint64_t offset)
{
	if (!locations->by_offset.key_size)
		locations->by_offset = MAP_OF(uint64_t, struct location);
	return map_get(&locations->by_offset, &offset);
}

size_t locations_bytes(const struct locations *locations)
{
	return locations->arena.size + locations->frames.room * sizeof(struct source_frame) +
	       (locations->by_offset.room + locations->texts.room) * 24;
}

void locations_free(struct locations *locations)
{
	map_clear(&locations->by_offset);
	map_clear(&locations->texts);
	free(locations->frames.v);
	arena_free(&locations->arena);
	*locations = (struct locations){ 0 };
}
