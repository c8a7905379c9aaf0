/* Whether a program may read user memory in an interrupt. */
#pragma once

#include "base/error.h"

/*
 * With hardened usercopy, that read took a lock that the interrupted code could hold, until commit
 * d319f344561d. Nothing that can be probed shows the fix, so this goes by uname's two strings.
 */
bool user_memory_is_safe(const char *release, const char *version, struct error *why);
