/* A way into tracefs that leaves no mount behind, for the lists of tracepoints and for ftrace. */
#pragma once

#include "base/error.h"

/* Of a mount that nobody else can see, or else of the usual one. -1 on failure. */
int tracefs_open(struct error *error);
