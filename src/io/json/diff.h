/* A diff as its one line of JSON, which is only ever written. */
#pragma once

#include <stdio.h>

#include "stats/diff/diff.h"

void json_write_diff(FILE *out, const struct diff *diff);
