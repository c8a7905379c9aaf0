#include "stats/why/victims.h"

enum { BUT_NAMESAKES, BUT_CULPRIT, ALL_VICTIMS };

static tally ranked(const struct query *query, const tally *waits,
		    const struct finding_party *culprit, int whom)
{
	tally rows = *waits;

	list_detach(query->arena, &rows);
	list_keep(row, &rows,
		  whom == BUT_NAMESAKES ? !parties_share_name(&row->party, culprit)
		  : whom == BUT_CULPRIT ? !parties_are_one(&row->party, culprit)
					: true);
	tally_rank(&rows);
	return rows;
}

struct victims victims_choose(const struct query *query, const tally *waits,
			      const struct finding_party *culprit, double covered,
			      struct least_shares least)
{
	tally all = ranked(query, waits, culprit, ALL_VICTIMS);
	struct victims victims = { tally_first(&all) };

	list_each(row, &all)
		victims.seconds += row->amount;
	for (int whom = BUT_NAMESAKES; whom <= ALL_VICTIMS && !victims.is_notable; whom++) {
		tally rows = ranked(query, waits, culprit, whom);
		struct tally_row first = tally_first(&rows);
		bool by_another = culprit->name && whom != ALL_VICTIMS;

		/* A culprit that stands for its namesakes has none to be its victim. */
		if (whom == BUT_CULPRIT && culprit->namesakes)
			continue;
		victims.is_notable = query_is_notable(
			query, &first, covered,
			culprit->name && !by_another ? least.by_itself : least.by_another,
			by_another);
		victims.named = victims.is_notable ? first : victims.named;
	}
	return victims;
}

void victims_add_wait(const struct query *query, tally *waits, const struct wait *wait)
{
	if (query_concerns_thread(query, &wait->thread))
		tally_add(waits, query_party(query, wait->thread.pid, wait->thread.comm),
			  (double)wait->ns / 1e9, wait, query->arena);
}
