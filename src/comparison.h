/* sampletop --diff A B: reads the recordings of both sides, and shows what has changed. */
#pragma once

#include "cli/options.h"

bool comparison_run(struct options *options, struct error *error);
