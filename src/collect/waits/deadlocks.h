/* Finds the threads that wait for each other's locks in a cycle. */
#pragma once

#include "base/map.h"

/* One thread's part in the waits for locks. */
struct lock_edge {
	int holder;	/* the tid of the thread that it is stuck behind, or 0 */
	bool is_holder; /* of a lock that another waits for */
	size_t walk;	/* that has come to it */
	bool is_in_cycle;
};

/* `edges` is by tid. Returns whether there is any cycle. */
bool deadlocks_mark(struct map *edges);
