/* The one sentence that says where most of the waiting went, and who is to blame. */
#pragma once

#include "stats/wait_picture.h"

const char *wait_cause(const struct wait_picture *picture, struct arena *arena);
/* "cc1 (5120)", or the name alone where `tid` is NONE. */
const char *wait_task_in_words(const char *name, int tid, struct arena *arena);
