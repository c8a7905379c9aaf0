/* The rules on memory: who grows, who is killed, and who stalls for want of it. */
#include "stats/why/hot_spot.h"
#include "stats/why/rules.h"
#include "stats/why/victims.h"

#define HOUR 3600
#define SOON 600	   /* seconds */
#define SHORTEST_CLIMB 2.5 /* seconds; a single frame must show as much as the next */
#define SURE_CLIMB 15
#define CLIMB_SHARE 0.7 /* of the time, which tells a leak from the start of a program */
#define YOUNG_SECONDS 60
#define BUSY_SHARE 0.5

/* A process's growth, as the rule sees it. */
struct climb {
	const struct grower *grower;
	const struct kept_climb *kept; /* if it has ended; or NULL */
	struct process_facts process;
	double seconds;	   /* for which it has climbed */
	double until_full; /* the seconds in which it would take all the available memory */
};

/* A process may give its memory back on its way out, and then its last row hides its climb. */
static const struct kept_climb *before_exit(const struct query *query, const struct grower *last)
{
	const struct kept_climb *kept = coverage_climb_of(query->coverage, last->process.pid);
	double frames = 2 * query->frame->settings.delay;

	return kept && last->seconds - kept->grower.seconds <= frames ? kept : NULL;
}

static struct climb climb_of(const struct query *query, const struct grower *row)
{
	struct process_facts process = query_process(query, row->process.pid, row->process.comm);
	const struct kept_climb *kept = process.has_ended ? before_exit(query, row) : NULL;
	const struct grower *grower = kept ? &kept->grower : row;
	double rate = (double)grower->change_bytes / grower->seconds, unread = 0;

	/* The frames in which it began and ended have no step of its history. */
	if (process.has_ended)
		unread = fmin(2 * query->frame->settings.delay, grower->seconds / 2);
	else
		rate = fmin(rate, (double)grower->growth_bytes /
					  fmin(query->coverage->memory, grower->seconds));
	return (struct climb){ grower, kept, process, grower->seconds + unread,
			       rate > 0 ? real(query->frame->memory.available) / rate : INFINITY };
}

static bool matters(const struct query *query, const struct climb *climb)
{
	return query->frame->memory.known && climb->grower->change_bytes >= NOTABLE_CLIMB &&
	       HOUR / climb->until_full >= NOTABLE_LOSS &&
	       query_concerns_process(query, &climb->grower->process);
}

/* A compiler or a sort grows for as long as it works, and then ends. */
static bool may_be_at_work(const struct query *query, const struct climb *climb)
{
	double seen = fmin(query->frame->seconds, climb->process.age);

	return seen > 0 && climb->process.age < YOUNG_SECONDS &&
	       climb->process.ran >= BUSY_SHARE * seen && climb->until_full > YOUNG_SECONDS;
}

static bool is_leak(const struct query *query, const struct climb *climb)
{
	double covered = query->coverage->memory;
	double least = covered < SHORTEST_CLIMB
			       ? SURE_CLIMB
			       : CLAMP(CLIMB_SHARE * covered, SHORTEST_CLIMB, SURE_CLIMB);

	return climb->grower->trend == TREND_CLIMBS && climb->seconds >= least &&
	       !may_be_at_work(query, climb);
}

/* A COMMAND's last frame has what its processes held at their ends, and no other frame does. */
static struct hot_spot spot_of(const struct query *query, const struct climb *climb)
{
	return climb->kept && climb->kept->spot.function
		       ? climb->kept->spot
		       : hot_spot_of(query, &climb->process.party, STACKS_OF_MEMORY);
}

/*
 * A leak takes no time yet, so it weighs the time by the part of the available memory that it would
 * soon use up. Its row is the `struct grower`, and its count the seconds until none is left.
 */
void find_growth(const struct query *query, finding_list *findings)
{
	size_t most = findings->n + FINDINGS_OF_A_KIND;

	list_each(grower, &query->frame->memory_use.growers) {
		struct climb climb = climb_of(query, grower);
		struct finding_party party = climb.process.party;

		if (query->is_link || findings->n == most || !matters(query, &climb) ||
		    !is_leak(query, &climb))
			continue;
		finding_add(
			query, findings,
			(struct finding){ FINDING_MEMORY, .victim = party, .culprit = party,
					  .seconds = fmin(1, SOON / climb.until_full) *
						     fmin(query->coverage->memory, climb.seconds),
					  .view = VIEW_MEMORY },
			(struct grounds){ climb.process.has_ended ? FORM_ENDED : FORM_USUAL,
					  .row = climb.grower, .count = climb.until_full,
					  .spot = spot_of(query, &climb) });
	}
}

static bool is_still_rising(const struct grower *grower)
{
	const count_list *sizes = &grower->history;

	return grower->trend == TREND_CLIMBS ||
	       (grower->trend == TREND_GREW && sizes->n >= 2 &&
		sizes->v[sizes->n - 1] >= sizes->v[sizes->n - 2] + NOTABLE_CLIMB / 4);
}

struct finding_party undecided_grower(const struct query *query)
{
	list_each(grower, &query->frame->memory_use.growers) {
		struct climb climb = climb_of(query, grower);

		if (!climb.process.has_ended && is_still_rising(grower) && matters(query, &climb) &&
		    !is_leak(query, &climb))
			return climb.process.party;
	}
	return NO_PARTY;
}

/* The kernel kills the process that has most. Its row is the latest `struct oom_kill`. */
void find_kills(const struct query *query, finding_list *findings)
{
	const struct oom_kill *latest = NULL;
	double count = 0;

	list_each(kill, &query->frame->memory_use.kills) {
		count += query_concerns_process(query, &kill->process);
		latest = query_concerns_process(query, &kill->process) ? kill : latest;
	}
	if (!latest)
		return;

	struct finding_party victim = query_party_of(query, &latest->process), culprit = victim;

	culprit.cgroup = latest->cgroup;
	finding_add(query, findings,
		    (struct finding){ FINDING_MEMORY, .victim = victim, .culprit = culprit,
				      .seconds = query->frame->seconds, .view = VIEW_MEMORY },
		    (struct grounds){ FORM_KILL, .row = latest, .count = count });
}

/* NULL for the machine's shortage. */
static const char *limit_of(const struct memory_stall *stall)
{
	return stall->ns[STALL_CGROUP_RECLAIM] > stall->ns[STALL_RECLAIM] ? stall->cgroup : NULL;
}

/* Under cgroup v1 a task's row has another hierarchy's path, so all that stall count too. */
static struct finding_party largest_process(const struct query *query, const char *cgroup)
{
	const struct frame *frame = query->frame;
	struct finding_party largest = NO_PARTY;
	double most = -1;

	list_each(task, &frame->tasks) {
		struct process_facts process = query_process_of(query, task);
		double bytes = fmax(0, real(task->rss_bytes));
		bool is_inside = !cgroup || cgroup_is_within(task->cgroup, cgroup) ||
				 (process.reclaim &&
				  text_hash(limit_of(process.reclaim)) == text_hash(cgroup));

		if (!is_inside || bytes <= most || task->kthread || process.is_own)
			continue;
		largest = process.party;
		most = bytes;
	}
	largest.cgroup = cgroup ? cgroup : largest.cgroup;
	return largest;
}

static bool is_fault(const struct wait *wait)
{
	return wait->on && !strcmp(wait->on, "page_fault");
}

/* A file that is read once also meets the limit, but the machine then has no refaults. */
bool wait_is_thrashing(const struct query *query, const struct wait *wait)
{
	struct process_facts process = query_process(query, wait->thread.pid, wait->thread.comm);

	return process.reclaim &&
	       (is_fault(wait) ||
		(process.read_bytes > process.write_bytes &&
		 real(query->frame->memory_use.refault_bytes) >= process.read_bytes / 2));
}

/* No stall has the waits of calls that read files again. Returns the sum of those that it adds. */
static double add_rereads(const struct query *query, tally *stalls, uint64_t limit)
{
	double seconds = 0;

	list_each(wait, &query->frame->waits.rows) {
		if (!wait_is_for_disk(wait) || is_fault(wait) || !wait_is_thrashing(query, wait) ||
		    !query_concerns_thread(query, &wait->thread))
			continue;

		struct process_facts process =
			query_process(query, wait->thread.pid, wait->thread.comm);

		if (text_hash(limit_of(process.reclaim)) != limit)
			continue;
		tally_add(stalls, process.party, wait_seconds(wait), process.reclaim, query->arena);
		seconds += wait_seconds(wait);
	}
	return seconds;
}

/*
 * Its thing is the cgroup whose limit it is, its row the victim's `struct memory_stall`, and its
 * count the seconds of rereads.
 */
void find_reclaim(const struct query *query, finding_list *findings)
{
	const struct memory_use *use = &query->frame->memory_use;
	tally limits = { 0 };

	list_each(stall, &use->stalls)
		if (stall_has_reclaimed(stall) && query_concerns_process(query, &stall->process))
			tally_add_under(&limits, text_hash(limit_of(stall)), NO_PARTY,
					real(stall_total_ns(stall)), stall, query->arena);
	tally_rank(&limits);
	limits.n = MIN(limits.n, FINDINGS_OF_A_KIND);
	list_each(limit, &limits) {
		struct finding_party culprit = largest_process(query, limit_of(limit->row));
		tally stalls = { 0 };

		list_each(stall, &use->stalls)
			if (stall_has_reclaimed(stall) &&
			    query_concerns_process(query, &stall->process) &&
			    text_hash(limit_of(stall)) == limit->key)
				tally_add(&stalls, query_party_of(query, &stall->process),
					  real(stall_total_ns(stall)) / 1e9, stall, query->arena);

		double rereads = add_rereads(query, &stalls, limit->key);
		struct victims victims = victims_choose(query, &stalls, &culprit,
							query->coverage->memory, USUAL_SHARES);

		if (victims.is_notable)
			finding_add(
				query, findings,
				(struct finding){ FINDING_RECLAIM, .victim = victims.named.party,
						  .culprit = culprit, .seconds = victims.seconds,
						  .view = VIEW_MEMORY },
				(struct grounds){ .thing = limit_of(limit->row),
						  .row = victims.named.row,
						  .count = rereads,
						  .suffered = victims.named.amount });
	}
}
