#include "collect/waits/holder_stacks.h"

#include "collect/stacks/profiler.h"
#include "collect/threads/holders.h"

#define PLACED_ROWS_MAX 64 /* of a frame, the heaviest, whose holders get a stack */

/* A holder that is off its CPU at the flip has had no event for that yet. */
static void note_absences(struct account *account, const struct map *holders, uint64_t end)
{
	const struct wait_programs *programs = &account->programs;

	for (uint32_t slot = 0; slot < slots_in(programs->limits.thread_sets); slot++) {
		const struct thread_state *thread_state = &programs->thread_states[slot];

		if (!programs->thread_tags[slot] || !map_find(holders, &thread_state->self.tid))
			continue;

		struct interval interval = wait_programs_interval(programs, thread_state);

		if (interval.doing.state > DOING_RUNNING)
			activity_begin(&account->activity, thread_state->self.tid)->absent =
				(struct thread_event){ .from_ns = interval.since_ns,
						       .until_ns = end,
						       .id = interval.stack };
	}
}

void holder_stacks_read(struct account *account, const struct reading *reading,
			const struct map *holders, struct profiler *profiler)
{
	int placed = 0;

	if (!profiler || !holders->count)
		return;
	note_absences(account, holders, reading->end);
	list_each(wait, &reading->frame->waits.rows)
		if (wait->lock.has_holder && (wait->lock.deadlocked || placed++ < PLACED_ROWS_MAX))
			holders_find_place(&account->activity, &account->places, wait,
					   reading->start - MIN(wait->earlier_ns, reading->start),
					   reading->end);
	if (settings_gather_stacks(&reading->frame->settings, STACKS_OF_HOLDER))
		holders_weigh_stacks(&account->activity, reading->bank, reading->start, holders,
				     &profiler->kept);
}
