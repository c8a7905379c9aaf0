/* The finding of the rings: another program's trace that loses events. */
#pragma once

#include "stats/findings/finding.h"

/* Of the one that loses the most, if any does. Its evidence is that `struct ring`. */
finder rings_find;
/* To overwrite is the job of a flight recorder, so that counts only for a ring that is read. */
double ring_events_lost(const struct ring *ring);
