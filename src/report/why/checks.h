/* Which kinds of finding some frames can show, and why they cannot show the others. */
#pragma once

#include "model/findings.h"
#include "stats/why/evidence.h"

struct checking {
	const struct frame *frame;
	const struct coverage *coverage;
	const struct header *header;	/* may be NULL */
	struct finding_party undecided; /* of the conclusion */
};

/* Sets `checked` and `unchecked`, once it has its findings. */
void checks_fill_in(struct diagnosis *diagnosis, const struct checking *checking,
		    struct arena *arena);
/* "Checked and fine: cpu, disk."; empty if there is no such kind. */
const char *checks_passed_in_words(const struct diagnosis *diagnosis, struct arena *arena);
/* "Not checked: lock, hung (REASON)."; empty if all were. */
const char *checks_left_in_words(const struct diagnosis *diagnosis, struct arena *arena);
