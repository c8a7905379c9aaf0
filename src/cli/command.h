/* sampletop -- COMMAND: runs it under the live feed, and sums it up. */
#pragma once

#include "cli/options.h"

#define EXIT_CANNOT_MONITOR 125

/* Returns the exit status. `error` is empty unless there is something to say. */
int command_run(struct options *options, struct error *error);
