/* The function names of one ELF file. The file is untrusted: use this only in the symbolizer. */
#pragma once

#include <stdint.h>

#include "base/memory.h"

/* Never NULL: a file that cannot be read has no names. Debug files are sought under `root` too. */
struct symbols *symbols_load(const char *path, const char *root);
void symbols_free(struct symbols *symbols);
const char *symbols_find(const struct symbols *symbols, uint64_t file_offset);
