/* A recording's disks, network and memory, as rows of its profile. */
#pragma once

#include "stats/diff/profile.h"

/* The rows of processes that were followed are also kept apart, as they are a COMMAND's. */
void profile_add_resources(struct profile *profile, const struct frame *frame);
void profile_finish_resources(struct profile *profile);
