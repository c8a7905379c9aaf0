/* What the two halves of a replay share: the one that plays, and the one that moves about. */
#pragma once

#include "feed/descent.h"
#include "feed/feed.h"
#include "feed/narrow.h"
#include "io/reader.h"
#include "io/replay/search.h"

/* A frame that the user has marked. */
struct marked_frame {
	uint64_t number; /* from 1 */
	struct text_place place;
	int64_t time;
};

struct replay {
	struct feed feed;
	struct sink *sink;
	struct reader reader;
	struct narrowing narrowing;
	struct descent descent;
	uint64_t frames_left;
	bool paced, can_seek;

	struct status status;
	uint64_t status_due, timeline_due;
	struct message *next;	 /* read, and not yet due */
	struct message *current; /* the frame last sent... */
	struct text_place place; /* ...and where it is */
	int64_t clock_ns;	 /* the recording's own time... */
	uint64_t clock_at;	 /* ...and when it was that */
	uint64_t steps;		 /* frames to send although it is paused */

	/* A rush is the playing, at full speed, of the frames up to the one that was sought. */
	bool rushing;
	struct marked_frame rush_end;

	struct index index;
	struct search search;
	bool searching;
	uint64_t moving_since;
	bool wrapped;		   /* the search has gone on from the start */
	bool search_is_due;	   /* for the conditions that it was opened with */
	enum goal_kind match_kind; /* what OP_NEXT_MATCH looks for */
	LIST(struct message *)
	deferred; /* requests that wait for the move before them */
	struct marked_frame ends[2];
	bool summing, sum_has_switch;
};

static inline void replay_send(struct replay *replay, struct message *message)
{
	replay->sink->send(replay->sink, message);
}

/* Not during a short rush, when the screen waits for the one that says that it has arrived. */
void replay_send_status(struct replay *replay);
void replay_send_timeline(struct replay *replay);
/* The share of the timeline that lies before the middle of the frame with that number, from 1. */
double replay_share(struct replay *replay, uint64_t number, struct text_place place);
