/* Takes from this process, for good, all but the reading and writing of the descriptors it is
 * given. */
#pragma once

#include <stdbool.h>

/* False if it would keep a capability, or be root with every system call. */
bool sandbox_enter(void);
