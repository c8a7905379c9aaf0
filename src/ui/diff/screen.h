/* The screen of --diff. It has no feed, so it is a small front end of its own. */
#pragma once

#include "report/presentation.h"
#include "stats/diff/diff.h"

bool diff_screen_run(const struct diff *diff, const struct presentation *presentation,
		     struct error *error);
