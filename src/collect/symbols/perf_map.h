/* The functions that a JIT has listed in perf-PID.map. It is untrusted, so for the symbolizer
 * alone. */
#pragma once

#include "collect/symbols/symbol_table.h"

#define PERF_MAP_BYTES_MAX (256 << 20) /* of a longer one, only the end is read */

/* Where they overlap, the later count. */
void perf_map_read(struct symbol_table *symbol_table, int fd, const int *later_fds,
		   size_t later_count);
