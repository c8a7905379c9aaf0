/* Which of the processes that a cause holds up is the one to name. */
#pragma once

#include "stats/why/query.h"

/* Of a victim's time, what it must lose to another program, or to its own threads and processes. */
struct least_shares {
	double by_another, by_itself;
};

#define USUAL_SHARES ((struct least_shares){ NOTABLE_LOSS, NOTABLE_LOSS })

struct victims {
	struct tally_row named;
	double seconds; /* of all */
	bool is_notable;
};

/*
 * `waits` are not ranked yet. A culprit often waits longest itself, so a victim of another name
 * comes first, then another process of its name, and only then the culprit.
 */
struct victims victims_choose(const struct query *query, const tally *waits,
			      const struct finding_party *culprit, double covered,
			      struct least_shares least);
void victims_add_wait(const struct query *query, tally *waits, const struct wait *wait);
