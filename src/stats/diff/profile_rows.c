/* The rows of a profile, by their names and within its limits. */
#include "stats/diff/profile.h"

uint64_t profile_key(const char *name, bool kernel)
{
	return text_hash(name) ^ kernel;
}

struct profile_row *profile_row_in(struct map *rows, const char *name, bool kernel,
				   struct arena *arena)
{
	if ((rows->count >= PROFILE_ROWS_MAX || arena->size >= PROFILE_NAME_BYTES_MAX) &&
	    !map_find(rows, &(uint64_t){ profile_key(name, kernel) })) {
		name = PROFILE_OTHERS;
		kernel = false;
	}

	struct profile_row *row = map_get(rows, &(uint64_t){ profile_key(name, kernel) });

	if (!row->name)
		*row = (struct profile_row){ .name = arena_strdup(arena, name), .kernel = kernel };
	return row;
}

struct profile_row *profile_row(struct profile *profile, int kind, const char *name, bool kernel)
{
	return profile_row_in(&profile->rows[kind], name, kernel, &profile->arena);
}

struct profile_row *profile_command_row(struct profile *profile, int kind, const char *name)
{
	return profile_row_in(&profile->command_rows[kind], name, false, &profile->arena);
}
