/*
 * What the feed says is in force, in its frames and its replies, and what the user is told of it.
 */
#pragma once

#include "ui/state.h"

/* Returns whether it is the first frame of a run that can be steered. */
bool replies_take_frame(struct ui *ui, struct message *message);
void replies_take(struct ui *ui, struct message *message);
