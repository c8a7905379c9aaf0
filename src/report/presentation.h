/* What the user wants to see, for any front end. */
#pragma once

#include "model/stacks/detail.h"
#include "model/views.h"
#include "report/tasks/listing.h"

/* Where the frames come from. */
enum frame_origin { ORIGIN_LIVE, ORIGIN_SSH, ORIGIN_REPLAY };

struct presentation {
	enum frame_origin origin;
	int view;
	int stacks_of; /* the kind in the Stacks view; NONE for the first that there is */
	struct stack_detail detail;
	struct listing listing;
	unsigned kinds;	   /* as named by the user, or 0 */
	const char *theme; /* a name or a file */
	bool no_color, no_mouse;
	bool readonly; /* no key signals or renices */
};
