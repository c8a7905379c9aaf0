/* The one sentence that says where most of the waiting went, and who is to blame. */
#pragma once

#include "stats/findings/waits.h"

const char *wait_finding_in_words(const struct finding *finding, struct arena *arena);
const char *wait_cause_in_words(const struct wait_picture *picture, struct arena *arena);
