/* Locks, their holders and deadlocks in words, for waits and slow calls alike. */
#pragma once

#include "report/table.h"
#include "stats/wait_picture.h"

struct line lock_in_words(const struct wait_lock *lock); /* "table_lock", "the GIL" */
/* "held by compactor (41) in rewrite_segments", or why nobody is named. `tid` may be NONE. */
struct line lock_holder_in_words(const struct wait *wait, int tid);
const char *lock_deadlock_in_words(const struct wait_picture *picture, struct arena *arena);
/* "main > run > save", as far as the function that it is said to be in, and one more. */
const char *place_in_words(const struct place *place, struct arena *arena);
