/* The name of a variable, such as a lock, by its place in a file. This runs in the symbolizer. */
#pragma once

#include "collect/symbols/jobs.h"

/* `distance` is from the file's first byte in memory. Empty if it has none. */
void variables_name(char name[VARIABLE_NAME_SIZE], int fd, const int *debug_fds, size_t debug_count,
		    uint64_t distance);
