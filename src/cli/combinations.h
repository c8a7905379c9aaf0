/* Which options may go together. */
#pragma once

#include "cli/options.h"

bool combinations_check(const struct options *options, struct error *error);
