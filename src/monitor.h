/* Joins a feed, the files and a front end, as the options ask. */
#pragma once

#include "loop.h"
#include "cli/options.h"

#define EXIT_TRIGGERED 3

bool monitor_run(struct options *options, bool *fired, struct error *error);
bool monitor_check(struct options *options, struct error *error);

/* For a loop with any feed. The first refuses early, and the second makes the recording. */
bool monitor_prepare_files(struct loop *loop, const struct options *options, struct error *error);
bool monitor_start_files(struct loop *loop, const struct options *options, struct error *error);
