#include "io/replay/moves.h"

#include "base/clock.h"
#include "base/parse.h"

#define LEAPS 20			  /* in a whole recording */
#define SUM_PATIENCE_NS (200 * NS_PER_MS) /* before the screen shows how far a sum has come */

/* From 1. A key builds on the one before, also if that has not arrived yet. */
static uint64_t position(const struct replay *replay)
{
	if (replay->summing)
		return replay->ends[1].number;
	if (replay->searching && replay->search.goal.kind == GOAL_FRAME)
		return replay->search.goal.frame + 1;
	return replay->rushing ? replay->rush_end.number : replay->status.frame;
}

static bool can_move(struct replay *replay)
{
	if (!replay->can_seek)
		replay_send(replay, message_note(true, "Standard input plays forward only; replay "
						       "a file to move about in it"));
	return replay->can_seek;
}

void moves_leave_sum(struct replay *replay)
{
	if (replay->status.marked == 2)
		replay->status.marked = 0;
	replay->summing = replay->status.summed = false;
}

static void start(struct replay *replay, struct goal goal)
{
	/* Before a seek point, frames have no numbers, and the one just before it has that time. */
	if (goal.kind == GOAL_FRAME && goal.frame > UNCOUNTED / 2 && goal.frame < UNCOUNTED)
		goal = (struct goal){ .kind = GOAL_TIME,
				      .time = replay->index.seek_point.mark.time };
	replay->status.frame = position(replay);
	replay->rushing = replay->wrapped = false;
	search_start(&replay->search, goal, &replay->index);
	replay->searching = true;
	replay->moving_since = clock_now();
}

void moves_seek(struct replay *replay, struct goal goal)
{
	if (!can_move(replay))
		return;
	start(replay, goal);
	if (replay->summing) /* one that is complete stays, until another frame comes */
		moves_leave_sum(replay);
}

static void go_to_frame(struct replay *replay, uint64_t frame)
{
	moves_seek(replay, (struct goal){ .kind = GOAL_FRAME, .frame = frame });
}

/*
 * The screen's totals begin anew at a jump, so a sum is a jump to one end and a rush to the other.
 */
static void start_sum(struct replay *replay)
{
	start(replay, (struct goal){ .kind = GOAL_FRAME, .frame = replay->ends[0].number - 1 });
	replay->summing = replay->status.summed = true;
	replay->sum_has_switch = false;
}

void moves_again(struct replay *replay)
{
	if (replay->status.summed)
		start_sum(replay);
	else if (replay->can_seek)
		go_to_frame(replay, MAX(position(replay), 1) - 1);
}

/* Has the front end forget what it has seen, gives it the run's header, and starts the rush. */
static void jump(struct replay *replay)
{
	const struct mark *target = search_target(&replay->search);
	const struct mark *first = replay->summing ? target : search_warm_up(&replay->search);
	struct reader *reader = &replay->reader;
	struct message *header = NULL;

	message_keep(&replay->next, NULL);
	descent_free(&replay->descent); /* its pids may be others' where we go */
	replay_send(replay, message_new(MSG_REWIND));
	if (first->has_header) {
		reader_seek(reader, first->header, 0, 0);
		header = reader_wait(reader);
	}
	if (header)
		replay_send(replay, header);
	reader->has_header = header && reader->has_header;
	reader_seek(reader, first->place, first->line, first->frames);
	replay->rushing = true;
	replay->rush_end = replay->summing ? replay->ends[1]
					   : (struct marked_frame){ .number = target->frames + 1,
								    .place = target->frame_place };
	replay->status_due = clock_now() + SUM_PATIENCE_NS;
	replay->status.ended = false;
	replay->steps = 0;
}

void moves_arrive(struct replay *replay)
{
	struct search *search = &replay->search;
	bool warns = replay->summing && replay->sum_has_switch;

	replay->rushing = replay->summing = false;
	replay->status.frame = replay->rush_end.number;
	replay->status.found_pid = MAX(search->pid, 0);
	replay_send_status(replay);
	if (search->finding)
		replay_send(replay, message_hold(search->finding));
	if (warns)
		replay_send(
			replay,
			message_note(
				true,
				"The source or rate changes between the marks. Samples of "
				"different ones are not added, so those shown are of the last"));
}

static struct message *nothing_found(const struct search *search)
{
	const struct episodes *conditions = &search->conditions;

	switch (search->goal.kind) {
	case GOAL_DROP:
		return message_note(false, "There is no later drop");
	case GOAL_TRIGGER:
		return message_note(
			false,
			"No trigger has fired in this recording; ! searches it for a condition");
	case GOAL_TASK:
		return message_note(false, "No task with \"%s\" in its name runs in this recording",
				    search->name);
	case GOAL_CONDITION:
		for (size_t i = 0; i < conditions->count; i++)
			if (!conditions->conditions[i].measured)
				return message_note(
					true, "No frame of this recording can tell of %s, as %s",
					conditions->conditions[i].condition.text,
					condition_remedy(&conditions->conditions[i].condition));
		return conditions->count == 1
			       ? message_note(false, "%s holds nowhere in this recording",
					      conditions->conditions->condition.text)
			       : message_note(false,
					      "None of the conditions holds in this recording");
	default:
		return message_note(false, "There is no later switch of source or rate");
	}
}

/* A search for a match goes on from the start, so that it covers the whole recording. */
void moves_continue(struct replay *replay, uint64_t deadline)
{
	struct search *search = &replay->search;

	if (!search_continue(search, deadline))
		return;
	if (!search->found && search->goal.kind == replay->match_kind && search->goal.frame &&
	    !replay->wrapped) {
		search_start(search, (struct goal){ .kind = search->goal.kind }, &replay->index);
		replay->wrapped = true;
		return;
	}
	replay->searching = false;
	if (search->found)
		jump(replay);
	else
		replay_send(replay, nothing_found(search));
	replay_send_status(replay);
}

static void find(struct replay *replay, bool again)
{
	const struct episodes *conditions = &replay->search.conditions;
	double delay = replay->current ? replay->current->frame.settings.delay : NAN, lasts = 0;

	for (size_t i = 0; i < conditions->count && replay->match_kind == GOAL_CONDITION; i++)
		lasts = fmax(lasts, conditions->conditions[i].condition.lasts);
	moves_seek(replay,
		   (struct goal){ .kind = replay->match_kind,
				  .frame = MAX(position(replay), 1) - !again,
				  .lead = (uint64_t)(lasts / (delay >= DELAY_MIN ? delay : 1)),
				  .takes_ongoing = !again });
}

static void find_condition(struct replay *replay, const char *text)
{
	struct episodes *conditions = &replay->search.conditions;
	struct condition condition;
	struct error error;

	conditions->count = 0;
	replay->match_kind = text ? GOAL_CONDITION : GOAL_TRIGGER;
	if (!text)
		return;
	if (condition_parse(&condition, text, &error) &&
	    episodes_add(conditions, &condition, &error))
		find(replay, false);
	else
		replay_send(replay, message_note(true, "%s", error.text));
}

/* Of what has been indexed, a firing, a drop or a switch stands out most, and then the load. */
static void point_at(struct replay *replay, struct run_part part)
{
	struct timeline timeline = index_timeline(&replay->index);
	struct goal goal = { .kind = GOAL_TIME };
	struct spot spot;

	if (timeline_part(&timeline, part.from, part.to, &spot)) {
		go_to_frame(replay, spot.marks ? spot.marked_frame : spot.peak_frame);
	} else if (can_move(replay)) {
		if (!index_time_at(&replay->index, part.from, &goal.time))
			goal.time = INT64_MAX;
		moves_seek(replay, goal);
	}
}

static void leap(struct replay *replay, int64_t leaps)
{
	struct timeline timeline = index_timeline(&replay->index);
	int64_t frames = (int64_t)MAX(1, timeline.frames / LEAPS) * leaps;
	double share =
		replay_share(replay, position(replay), replay->place) + (double)leaps / LEAPS;

	if (replay->index.skimmer.ended)
		go_to_frame(replay, (uint64_t)MAX(0, (int64_t)position(replay) - 1 + frames));
	else
		point_at(replay, (struct run_part){ share, share });
}

static void next_peak(struct replay *replay)
{
	struct timeline timeline = index_timeline(&replay->index);
	bool indexed = replay->index.skimmer.ended;
	uint64_t frame = timeline_next_peak(&timeline, position(replay));

	if (frame == UNKNOWN && indexed)
		frame = timeline_next_peak(&timeline, 0);
	if (frame != UNKNOWN)
		go_to_frame(replay, frame);
	else if (can_move(replay))
		replay_send(replay,
			    message_note(false, indexed ? "The load has no peak that stands out"
							: "There is no later peak in what has been "
							  "indexed so far"));
}

static void mark(struct replay *replay)
{
	struct status *status = &replay->status;
	struct marked_frame here = { status->frame, replay->place, replay->current->frame.time };

	if (status->marked == 2) {
		moves_leave_sum(replay);
	} else if (status->frame > UNCOUNTED / 2) {
		replay_send(
			replay,
			message_note(false,
				     "The indexing has not come so far yet; mark it in a moment"));
	} else if (!status->marked++) {
		replay->ends[0] = here;
		replay_send(replay, message_note(false, "Marked; go to another time and press B "
							"again, to sum all between"));
	} else {
		replay->ends[1] = here.number < replay->ends[0].number ? replay->ends[0] : here;
		replay->ends[0] = here.number < replay->ends[0].number ? here : replay->ends[0];
		start_sum(replay);
	}
}

static void step(struct replay *replay, int64_t frames)
{
	if (frames < 0 || replay->searching || replay->rushing)
		go_to_frame(replay, (uint64_t)MAX(0, (int64_t)(position(replay) + replay->steps) -
							     1 + frames));
	else if (!replay->status.ended)
		replay->steps++;
}

/* A new search for a match takes the place of one that may run for minutes. */
bool moves_must_wait(const struct replay *replay, enum op op)
{
	enum goal_kind kind = replay->search.goal.kind;

	switch (op) {
	case OP_STEP:
	case OP_LEAP:
		return replay->searching && kind != GOAL_FRAME;
	case OP_MARK:
		return moves_are_under_way(replay) && !replay->summing;
	case OP_TRIGGER:
	case OP_FIND_TASK:
		return moves_are_under_way(replay) &&
		       !(replay->searching && kind == replay->match_kind);
	case OP_NEXT_SWITCH:
	case OP_NEXT_DROP:
	case OP_NEXT_PEAK:
	case OP_NEXT_MATCH:
		return moves_are_under_way(replay);
	default:
		return false;
	}
}

/* A sum stops at the frame that it has come to. Any other rush is short, and is left to end. */
static void stop(struct replay *replay)
{
	if (replay->searching && replay->search.goal.kind != GOAL_FRAME &&
	    replay->search.goal.kind != GOAL_TIME)
		replay->searching = false;
	if (replay->summing && replay->rushing) {
		replay->rushing = false;
		moves_leave_sum(replay);
	}
}

bool moves_take_request(struct replay *replay, const struct request *request)
{
	switch (request->op) {
	case OP_STEP:
		replay->status.playing = false;
		step(replay, request->amount);
		break;
	case OP_SEEK:
		moves_seek(replay, (struct goal){ .kind = GOAL_TIME, .time = request->amount });
		break;
	case OP_NEXT_SWITCH:
	case OP_NEXT_DROP:
		moves_seek(replay, (struct goal){ .kind = request->op == OP_NEXT_DROP ? GOAL_DROP
										      : GOAL_SWITCH,
						  .frame = position(replay) });
		break;
	case OP_NEXT_PEAK:
		next_peak(replay);
		break;
	case OP_NEXT_MATCH:
		find(replay, true);
		break;
	case OP_TRIGGER:
		find_condition(replay, request->text);
		break;
	case OP_FIND_TASK:
		text_copy(replay->search.name, sizeof(replay->search.name), request->text);
		replay->match_kind = GOAL_TASK;
		find(replay, false);
		break;
	case OP_LEAP:
		leap(replay, request->amount);
		break;
	case OP_POINT:
		point_at(replay, request->part);
		break;
	case OP_STOP:
		stop(replay);
		break;
	case OP_MARK:
		if (can_move(replay))
			mark(replay);
		break;
	default:
		return false;
	}
	replay->status.playing &= !replay->searching;
	return true;
}

/* The seek point was taken to be of the run before it. If it is of another, it is played anew. */
static void renumber(struct replay *replay)
{
	struct seek_point seek_point = replay->index.seek_point;

	replay->index.seek_point = (struct seek_point){ 0 };
	if (replay->status.frame < UNCOUNTED / 2)
		return;
	replay->reader.frames += seek_point.counted.frames - UNCOUNTED;
	replay->reader.lines.number += seek_point.counted.line - UNCOUNTED;
	replay->status.frame += seek_point.counted.frames - UNCOUNTED;
	if (place_is_before(seek_point.mark.header, seek_point.counted.header))
		moves_again(replay);
}

void moves_settle(struct replay *replay)
{
	if (moves_are_under_way(replay) || !replay->current)
		return;
	if (replay->index.seek_point.is_counted) {
		renumber(replay);
		replay_send_status(replay);
	} else if (replay->search_is_due) {
		replay->search_is_due = false;
		find(replay, false);
	}
}
