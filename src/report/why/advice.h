/* What to try, for each kind of finding. */
#pragma once

#include "stats/why/grounds.h"

/* It has no name in it, so that nothing untrusted can pass for a command to type. */
const char *finding_advice(const struct finding *finding, struct arena *arena);
