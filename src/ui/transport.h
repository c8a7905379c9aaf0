/* Where the frames come from: the keys and the status line of a replay or an ssh link. */
#pragma once

#include "ui/keymap.h"
#include "ui/state.h"

bool transport_act(struct ui *ui, enum action_id action); /* false if it is none of its keys */
void transport_take_reconnect(struct ui *ui, const struct reply *reply);
void transport_draw(const struct ui *ui, struct box *box); /* one line, or none */
