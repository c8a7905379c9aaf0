/* Which kinds of finding some frames can show, and why they cannot show the others. */
#pragma once

#include "model/findings.h"
#include "model/frame.h"

/* Sets `checked` and `unchecked`. `header` may be NULL. */
void checks_fill_in(struct diagnosis *diagnosis, const struct frame *frame,
		    const struct header *header, struct arena *arena);
/* "Checked and fine: cpu, disk."; empty if there is no such kind. */
const char *checks_passed_in_words(const struct diagnosis *diagnosis, struct arena *arena);
/* "Not checked: lock, hung (REASON)."; empty if all were. */
const char *checks_left_in_words(const struct diagnosis *diagnosis, struct arena *arena);
