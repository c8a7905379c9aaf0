/* The report of a comparison. */
#pragma once

#include "stats/diff/diff.h"

/* The caller frees it. */
char *diff_page_text(const struct diff *diff, size_t *size);
