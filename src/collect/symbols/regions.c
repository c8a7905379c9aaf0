#include "collect/symbols/regions.h"

#include <limits.h>

#include "base/text.h"

/* start-end permissions offset device inode path */
region_list regions_parse(FILE *maps, struct arena *arena)
{
	char line[PATH_MAX + 128], *at;
	region_list regions = { 0 };

	while (fgets(line, sizeof(line), maps)) {
		struct region region = { .start = strtoull(line, &at, 16) };

		if (*at != '-')
			continue;
		region.end = strtoull(at + 1, &at, 16);
		if (strlen(at) < 6 || at[3] != 'x')
			continue;
		region.offset = strtoull(at + 5, &at, 16);
		for (int field = 0; field < 2; field++) {
			at += strspn(at, " ");
			at += strcspn(at, " \n");
		}
		at[strcspn(at, "\n")] = 0;
		region.path = arena_strdup(arena, text_skip_space(at));
		*list_add(arena, &regions) = region;
	}
	return regions;
}
