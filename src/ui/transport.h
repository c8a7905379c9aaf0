/* Where the frames come from: the keys and the status line of a replay or an ssh link. */
#pragma once

#include "ui/keymap.h"
#include "ui/state.h"

bool transport_act(struct ui *ui, enum action_id action); /* false if it is none of its keys */
bool transport_stop(struct ui *ui); /* a long search or sum; false if there is none */
void transport_take_reconnect(struct ui *ui, const struct reply *reply);
/* Whether it was on the timeline. `wheel` is 0 for a click, and else the frames to step. */
bool transport_click(struct ui *ui, int y, int x, int wheel);
void transport_draw(struct ui *ui, struct box *box); /* off the top, if there is anything to say */
