/* The real screen, drawn to nowhere, for a recording to be played through. */
#pragma once

#include "stats/diff/diff.h"
#include "feed/message.h"

struct ui *screen_begin(size_t seed); /* which chooses its size */
void screen_take(struct ui *ui, struct message *message);
/* Draws every view, of the last frame and of the totals, and frees it. */
void screen_end(struct ui *ui);
void screen_draw_timeline(const struct timeline *timeline, size_t seed); /* after screen_begin() */
void screen_tour_diff(const struct diff *diff, size_t seed);
