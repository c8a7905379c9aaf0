/* The files that one run reads and writes, checked together before any of them is touched. */
#pragma once

#include "base/output.h"
#include "cli/options.h"

extern const struct output_rules summary_rules;

/* Each output must be allowed, and be no input and no other output under any name. */
bool files_check(const struct options *options, struct error *error);
