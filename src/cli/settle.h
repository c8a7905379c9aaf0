/* Derives what follows from several options, once the config has been read too. */
#pragma once

#include "cli/options.h"

bool options_settle(struct options *options, struct error *error);
