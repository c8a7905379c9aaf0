/* A diagnosis's finding in words: what is wrong, and what to try. */
#pragma once

#include "stats/why/grounds.h"

/* `frame` is the one that it was found in. All text is the arena's own. */
struct worded_finding finding_in_words(const struct finding *finding, const struct frame *frame,
				       struct arena *arena);
/* "cc1 (5120)", or "cc1 (5120 and 3 more)". */
const char *party_in_words(const struct finding_party *party, struct arena *arena);
