/* Takes from this process, for good, all but the reading and writing of the descriptors it is
 * given. */
#pragma once

#include <stdbool.h>

/* False if it would keep a capability, or be root with every system call. */
/* From then on, `opener` is called in place of the kernel for each file that is opened. */
bool sandbox_enter(int (*opener)(const char *path));
