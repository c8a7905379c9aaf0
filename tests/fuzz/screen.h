/* The real screen, drawn to nowhere, for a recording to be played through. */
#pragma once

#include "feed/message.h"

struct ui *screen_begin(size_t seed); /* which chooses its size */
void screen_take(struct ui *ui, struct message *message);
/* Draws every view, of the last frame and of the totals, and frees it. */
void screen_end(struct ui *ui);
