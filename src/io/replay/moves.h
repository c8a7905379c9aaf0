/*
 * Moving about in a replay: to a frame, a time or a match, and over the frames between two marks.
 */
#pragma once

#include "io/replay/state.h"

/* Whether a request goes on from where the last one leads, and that is not known yet. */
bool moves_must_wait(const struct replay *replay, enum op op);
/* False if it is no request of that kind. The search itself runs in moves_continue(). */
bool moves_take_request(struct replay *replay, const struct request *request);
void moves_seek(struct replay *replay, struct goal goal);
void moves_again(struct replay *replay); /* plays the frame on the screen, or the sum, anew */
void moves_continue(struct replay *replay, uint64_t deadline);
void moves_arrive(struct replay *replay); /* at the end of a rush */
void moves_leave_sum(struct replay *replay);
/* Does what had to wait for the index, or for the first frame. */
void moves_settle(struct replay *replay);

static inline bool moves_are_under_way(const struct replay *replay)
{
	return replay->searching || replay->rushing || replay->steps;
}
