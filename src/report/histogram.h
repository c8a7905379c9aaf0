/* A histogram as a table. */
#pragma once

#include "report/table.h"

/* One row for each power of two from the least value to the greatest. `counted` is a title. */
struct table report_histogram(const struct hist *hist, const char *counted, bool in_ns,
			      struct arena *arena);
