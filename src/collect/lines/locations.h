/*
 * The lines and inlined functions of one file's addresses, as plain data, and the form in which the
 * symbolizer sends them.
 */
#pragma once

#include <stdint.h>

#include "base/map.h"
#include "base/memory.h"
#include "collect/lines/source_frame.h"

#define LOCATIONS_ANSWER_MAX (64 << 20)

/* Frames of the list, the innermost first. Their names are demangled, and they have no `folder`. */
struct location {
	uint32_t first;
	uint16_t count;
	bool is_answered;
};

/* Zeroed, it is empty. */
struct locations {
	struct map by_offset;
	LIST(struct source_frame) frames;
	struct map texts; /* each is kept once */
	struct arena arena;
};

void locations_write(FILE *answer, uint64_t offset, const struct source_frame *frames, int count);
/* The writer is not trusted. It takes what is well formed, of the offsets that it has. */
void locations_read(struct locations *locations, const char *answer, size_t size);
/* Adds it if it is new. */
struct location *locations_get(struct locations *locations, uint64_t offset);
size_t locations_bytes(const struct locations *locations);
void locations_free(struct locations *locations);
