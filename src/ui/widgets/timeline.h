/* A whole recording as a strip of load, with its marks and the place of the frame on the screen. */
#pragma once

#include "feed/message.h"
#include "ui/widgets/draw.h"

/*
 * In one line, the marks stand in the place of the load. With more, they have the last to
 * themselves. Returns the part in which each column is a part of the run.
 */
struct box timeline_draw(struct box box, const struct timeline *timeline,
			 const struct status *status);
struct run_part timeline_part_at(struct box strip, int x);
