#include "collect/waits/deadlocks.h"

/* A thread waits for one other at most, so a walk that meets its own track has closed a cycle. */
bool deadlocks_mark(struct map *edges)
{
	size_t cursor = 0, walk = 0;
	bool has_any = false;

	for (struct lock_edge *edge; (edge = map_next(edges, &cursor));) {
		for (walk++; edge && !edge->walk; edge = map_find(edges, &edge->holder))
			edge->walk = walk;
		for (; edge && edge->walk == walk && !edge->is_in_cycle;
		     edge = map_find(edges, &edge->holder))
			edge->is_in_cycle = has_any = true;
	}
	return has_any;
}
