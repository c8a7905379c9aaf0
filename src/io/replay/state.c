#include "io/replay/state.h"

#include "base/clock.h"

#define PROGRESS_NS (200 * NS_PER_MS)

double replay_share(struct replay *replay, uint64_t number, struct text_place place)
{
	struct timeline timeline = index_timeline(&replay->index);

	if (number && number <= timeline.frames)
		return timeline.known * ((double)number - 0.5) / (double)timeline.frames;
	return CLAMP((double)place.offset / (double)MAX(replay->index.size, 1), timeline.known, 1);
}

/* Most moves are over too soon to be worth a word. */
static double sought_share(const struct replay *replay)
{
	const struct lines *lines = &replay->search.skimmer.lines;

	if (clock_now() < replay->moving_since + PROGRESS_NS)
		return NAN;
	if (replay->summing && !replay->searching)
		return (double)(replay->status.frame -
				MIN(replay->status.frame, replay->ends[0].number)) /
		       (double)(replay->ends[1].number - replay->ends[0].number + 1);
	return replay->searching
		       ? fmin(1, (double)lines->input.offset / (double)MAX(replay->index.size, 1))
		       : NAN;
}

void replay_send_status(struct replay *replay)
{
	const struct skimmer *indexer = &replay->index.skimmer;
	struct status status = replay->status;
	bool is_due = clock_now() >= replay->status_due;

	if (!replay->paced || (replay->rushing && !(replay->summing && is_due)))
		return;
	replay->status_due = clock_now() + PROGRESS_NS;
	status.frame = status.frame < UNCOUNTED / 2 ? status.frame : UNKNOWN;
	status.first_time = replay->index.count ? replay->index.marks->time : status.first_time;
	status.frames = indexer->ended ? indexer->next.frames : UNKNOWN;
	status.indexed =
		indexer->ended || !replay->can_seek ? NAN : index_timeline(&replay->index).known;
	status.sought = sought_share(replay);
	status.at =
		replay->can_seek ? replay_share(replay, replay->status.frame, replay->place) : NAN;
	for (int i = 0; i < status.marked; i++)
		status.ends[i] =
			(struct sum_end){ .at = replay_share(replay, replay->ends[i].number,
							     replay->ends[i].place),
					  .time = replay->ends[i].time };
	replay->status.found_pid = 0;
	replay_send(replay, message_status(&status));
}

void replay_send_timeline(struct replay *replay)
{
	struct message *message = message_new(MSG_TIMELINE);

	message->timeline = index_timeline(&replay->index);
	list_detach(&message->arena, &message->timeline.spots);
	replay_send(replay, message);
}
