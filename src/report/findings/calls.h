/* Why calls were slow, in words. */
#pragma once

#include "report/table.h"
#include "stats/call_picture.h"

/* "blocked on table_lock, held by compactor in rewrite_segments" */
struct line call_cause_in_words(const struct call_picture *picture, const struct call_cause *cause);
/* "The 11 slow calls took 38.0ms more than the usual one: 97% blocked on ..." */
const char *call_difference_in_words(const struct call_picture *picture, struct arena *arena);
