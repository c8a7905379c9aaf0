/* Which module a kernel function belongs to. /proc/kallsyms is slow to read, so this is kept. */
#pragma once

#include "base/map.h"
#include "base/memory.h"

/* Zeroed, it is empty. */
struct modules {
	struct map owners; /* the names of modules, by the hash of a function's */
	struct arena names;
	uint64_t loaded; /* a hash of the list of modules, when `owners` was filled */
};

/* NULL for a function that is built in, or is nowhere. It is good until the next call. */
const char *modules_owner(struct modules *modules, const char *function);
void modules_free(struct modules *modules);

/* Splits a line of /proc/kallsyms in place. False if it is not of a function. */
bool modules_parse_symbol(char *line, const char **name, const char **module);
