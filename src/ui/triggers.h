/*
 * Triggers on the screen of a run that is being measured: arming them, and going to their firings.
 */
#pragma once

#include "ui/keymap.h"
#include "ui/state.h"

bool triggers_act(struct ui *ui, enum action_id action); /* false if it is none of its keys */
void triggers_take_firing(struct ui *ui, struct message *message);
void triggers_take_reply(struct ui *ui, const struct reply *reply);
void triggers_draw(struct ui *ui, struct box *box); /* one line, or none */
void triggers_free(struct ui *ui);
