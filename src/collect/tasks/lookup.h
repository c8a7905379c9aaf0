/* Users, cgroups and command lines, found on a thread of their own since that can block. */
#pragma once

#include <stdint.h>

#include "base/memory.h"

enum lookup_kind { LOOKUP_USER, LOOKUP_CGROUP, LOOKUP_CMDLINE, LOOKUP_LONG_CMDLINE };

struct lookup *lookup_new(void);
void lookup_free(struct lookup *lookup);
/*
 * `tid` is a task that has that cgroup or command line. A command line can change, so it is read
 * each time that it is asked for; the others are kept.
 */
void lookup_ask(struct lookup *lookup, enum lookup_kind kind, uint64_t id, int tid);
bool lookup_was_asked(struct lookup *lookup, enum lookup_kind kind, uint64_t id);
/* Sets the thread to work on the questions, and waits until it is done or the deadline comes. */
void lookup_wait(struct lookup *lookup, uint64_t deadline);
/* A copy of the latest answer; NULL if there is no name, or none yet. */
const char *lookup_name(struct lookup *lookup, enum lookup_kind kind, uint64_t id,
			struct arena *arena);
