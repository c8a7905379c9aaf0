/* Which options may go together. */
#pragma once

#include "options.h"

bool combinations_check(const struct options *options, struct error *error);
