/* Keeps each process's resident memory from frame to frame, also while it sleeps. */
#pragma once

#include "base/map.h"
#include "model/frame.h"

struct growth {
	struct map processes; /* by pid */
	uint64_t frames;
};

/* Reads how all processes stand, so that one that is not among them has begun with nothing. */
void growth_open(struct growth *growth);
/* Gives the frame's tasks their growth, and adds its growers. */
void growth_read(struct growth *growth, struct frame *frame, struct arena *arena);
void growth_close(struct growth *growth);
