/* The source file that the Stacks view shows. Its path comes from someone else's program. */
#pragma once

#include <stdint.h>

#include "base/memory.h"

#define SOURCE_BYTES_MAX (16 << 20)

/* Zeroed, it is of no file. */
struct source_file {
	char *path;
	char *text;	 /* NULL if it could not be read */
	const char *why; /* then */
};

/* Reads it with the rights of the user behind any sudo, unless it is the one that it has. */
void source_file_read(struct source_file *file, const char *path);
void source_file_free(struct source_file *file);
