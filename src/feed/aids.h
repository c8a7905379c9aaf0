/*
 * The aids of --why: instruments that it turns on and off by itself. The settings of a frame have
 * them on, and `for_why` tells them from what the user has asked for.
 */
#pragma once

#include "model/frame.h"

enum {
	AID_WAITS,
	AID_IO,
	AID_MEMORY,
	AID_NOISE,
	AID_CPU_STACKS,
	AID_HOLDER_STACKS,
	AID_MEMORY_STACKS,
	AIDS
};

#define AID(name) (1U << AID_##name)

extern const char *const aid_names[];

unsigned aids_on(const struct settings *settings); /* for whatever reason */
/* What the user has asked for. */
struct settings aids_left_out(struct settings settings);
/* That, and with `why` also those aids. */
struct settings aids_added(struct settings settings, unsigned aids);
