/* The findings of memory: a kill, and the process that has lost most time for want of it. */
#pragma once

#include "stats/findings/finding.h"

/* The evidence is a `struct oom_kill` or a `struct memory_stall`. */
finder memory_find;
