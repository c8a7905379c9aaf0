/* What each message from the feed does to the state of the screen. */
#pragma once

#include "ui/state.h"

/* Returns by when the screen should be drawn again. */
uint64_t intake_message(struct ui *ui, struct message *message);
