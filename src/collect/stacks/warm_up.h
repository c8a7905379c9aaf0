/* Has files reported before any sample has met them. */
#pragma once

#include "collect/stacks/unwinder.h"

/* Those that nearly every process has. False if the kernel's mappings cannot be read. */
bool warm_up_common_files(struct unwinder *unwinder);
void warm_up_program(struct unwinder *unwinder, const char *program); /* where execvp() finds it */
