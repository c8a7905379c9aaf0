#include "collect/threads/holders.h"

/* A holder's time in one stack. */
struct held_time {
	uint64_t stack;
	uint64_t absent_ns, sampled_ns;
};

/* What one holder did in some holds. Times that several waited through count for each. */
struct doings {
	int tid;
	struct map stacks; /* by their ids */
	uint64_t running_ns, sampled_ns;
};

static struct held_time *time_in(struct doings *doings, uint64_t stack)
{
	if (!doings->stacks.key_size)
		doings->stacks = MAP_OF(uint64_t, struct held_time);

	struct held_time *time = map_get(&doings->stacks, &stack);

	time->stack = stack;
	return time;
}

/* Returns how much of it lies within that time. */
static uint64_t add_absence(struct doings *doings, const struct thread_event *absence,
			    uint64_t from, uint64_t until)
{
	from = MAX(from, absence->from_ns);
	until = MIN(until, absence->until_ns);
	if (from >= until)
		return 0;
	time_in(doings, absence->id)->absent_ns += until - from;
	return until - from;
}

static void add_hold(struct doings *doings, const struct thread_activity *holder, uint64_t from,
		     uint64_t until)
{
	uint64_t absent_ns = 0;

	if (from >= until)
		return;
	if (holder) {
		/* One that has ended since the flip is in both. */
		uint64_t listed_until = holder->absent.until_ns ? holder->absent.from_ns : until;

		absent_ns = add_absence(doings, &holder->absent, from, until);
		activity_each(absence, &holder->absences, from, until)
			absent_ns += add_absence(doings, absence, from, MIN(until, listed_until));
		activity_each(sample, &holder->samples, from, until) {
			uint64_t ns =
				sample->from_ns < from ? 0 : sample->until_ns - sample->from_ns;

			time_in(doings, sample->id)->sampled_ns += ns;
			doings->sampled_ns += ns;
		}
	}
	doings->running_ns += until - from - MIN(absent_ns, until - from);
}

/* The scheduler says how long it ran, and the samples where. */
static uint64_t weight_of(const struct doings *doings, const struct held_time *time)
{
	return time->absent_ns +
	       (time->sampled_ns ? (uint64_t)((double)doings->running_ns *
					      (double)time->sampled_ns / (double)doings->sampled_ns)
				 : 0);
}

static uint64_t key_of_function(const struct named_place *named)
{
	return text_hash(named->place.caller) * 31 + text_hash(named->place.function);
}

/* First the function that has most of the time, as its samples fall in many stacks; then a stack.
 */
static const struct named_place *heaviest_place(const struct doings *doings, struct places *places)
{
	struct map sums = MAP_OF(uint64_t, uint64_t);
	const struct named_place *best = NULL;

	for (int turn = 0; turn < 2; turn++) {
		uint64_t most = 0, function = best ? key_of_function(best) : 0;
		size_t cursor = 0;

		for (const struct held_time *time; (time = map_next(&doings->stacks, &cursor));) {
			const struct named_place *named = places_find(places, time->stack);

			if (!named || (turn && key_of_function(named) != function))
				continue;

			uint64_t *sum = map_get(
				&sums, &(uint64_t){ turn ? ~named->hash : key_of_function(named) });

			*sum += weight_of(doings, time);
			best = *sum > most ? named : best;
			most = MAX(most, *sum);
		}
	}
	map_clear(&sums);
	return best;
}

void holders_find_place(const struct activity *activity, struct places *places, struct wait *wait,
			uint64_t from, uint64_t until)
{
	const struct thread_activity *waiter = activity_of(activity, wait->thread.tid);
	const struct thread_activity *holder = activity_of(activity, wait->lock.holder.tid);
	struct doings doings = { 0 };

	if (!wait->lock.has_holder || !waiter || !holder)
		return;
	/* A hold that went on at a flip is there once more when it has ended. */
	activity_each(hold, &waiter->holds, from, UINT64_MAX) {
		if (hold->from_ns >= until)
			break;
		if (hold->id != wait->lock.id || hold->tid != wait->lock.holder.tid)
			continue;
		add_hold(&doings, holder, MAX(from, hold->from_ns), MIN(until, hold->until_ns));
		from = MAX(from, hold->until_ns);
		if (from >= until)
			break;
	}

	const struct named_place *named = heaviest_place(&doings, places);

	if (named)
		wait->lock.place = named->place;
	map_clear(&doings.stacks);
}

/* A holder that ran and met no sample gets a row with no frames. */
static void weigh_doings(const struct doings *doings, const struct thread *thread,
			 struct kept_stacks *kept)
{
	size_t cursor = 0;

	for (const struct held_time *time; (time = map_next(&doings->stacks, &cursor));)
		kept_stacks_weigh(kept, STACKS_OF_HOLDER, thread, time->stack,
				  weight_of(doings, time));
	if (!doings->sampled_ns)
		kept_stacks_weigh(kept, STACKS_OF_HOLDER, thread, 0, doings->running_ns);
}

void holders_weigh_stacks(const struct activity *activity, unsigned bank, uint64_t start,
			  const struct map *threads, struct kept_stacks *kept)
{
	struct map holders = MAP_OF(int, struct doings);
	size_t cursor = 0;

	list_each(hold, &activity->holds[bank]) {
		struct doings *doings = map_get(&holders, &hold->tid);

		doings->tid = hold->tid;
		add_hold(doings, activity_of(activity, hold->tid),
			 hold->is_late ? hold->from_ns : MAX(hold->from_ns, start), hold->until_ns);
	}
	for (struct doings *doings; (doings = map_next(&holders, &cursor));) {
		const struct thread *thread = map_find(threads, &doings->tid);

		weigh_doings(doings, thread ? thread : &(struct thread){ NONE, doings->tid }, kept);
		map_clear(&doings->stacks);
	}
	map_clear(&holders);
}
