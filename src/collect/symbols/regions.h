/* A process's executable mappings, from /proc/PID/maps. */
#pragma once
#include <stdint.h>
#include <stdio.h>

#include "base/memory.h"

struct region {
	uint64_t start, end, offset;
	const char *path;
};

typedef LIST(struct region) region_list;

region_list regions_parse(FILE *maps, struct arena *arena);
