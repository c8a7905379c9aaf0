#include "model/frame.h"

#include "model/section.h"

struct settings settings_copy(struct arena *arena, const struct settings *settings)
{
	struct settings copy = *settings;

	copy.cpus = arena_strdup(arena, settings->cpus);
	copy.from = arena_strdup(arena, settings->from);
	copy.to = arena_strdup(arena, settings->to);
	return copy;
}

struct frame frame_rounded(const struct frame *frame, struct arena *arena)
{
	struct frame copy = *frame;

	for (const struct section *const *section = sections; *section; section++)
		if ((*section)->round)
			(*section)->round(&copy, arena);
	return copy;
}
