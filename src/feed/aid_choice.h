/* Which aids --why has on: those that are cheap just now, and those that a finding points to. */
#pragma once

#include "feed/aids.h"

#define FIRST_AIDS (AID(WAITS) | AID(IO) | AID(MEMORY) | AID(CPU_STACKS))

/* Zeroed, it has the first aids on. */
struct aid_choice {
	double pointed_to[AIDS]; /* the seconds for which a finding still keeps each on */
	double excess; /* the seconds that the hooks have lately taken beyond their share */
	double paused; /* the seconds until the costly ones are tried again */
};

/* Takes in a whole frame, and returns the aids for the next. */
unsigned aid_choice_take(struct aid_choice *choice, const struct frame *frame);
