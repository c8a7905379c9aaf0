/* In which function of its own code a process runs, or holds its memory. */
#pragma once

#include "stats/why/grounds.h"
#include "stats/why/query.h"

/* Of the party's thread if it has one, else of its process and namesakes. `of` is a kind of stacks.
 */
struct hot_spot hot_spot_of(const struct query *query, const struct finding_party *party, int of);
struct hot_spot hot_spot_in(const struct frame *frame, int pid, int of, struct arena *arena);
