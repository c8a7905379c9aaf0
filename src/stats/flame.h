/* Stacks as a tree of boxes, each as wide as its weight: for the flame graph and the call tree. */
#pragma once

#include "model/groups.h"
#include "stats/shares.h"

/* Beyond so many boxes, the lightest stacks end in one that stands for the rest of them. */
#define FLAME_NODES_MAX 200000

enum { FLAME_ALL, FLAME_REST, FLAME_PROGRAM, FLAME_CUT, FLAME_USER, FLAME_KERNEL };

struct flame_node {
	const char *name;
	const struct function *function; /* NULL for any other kind of box */
	int kind;
	int parent, depth;	   /* the first node is the root, whose parent is NONE */
	int first_child, children; /* among the flame's `order` */
	uint64_t path;		   /* a hash, by which it is found again in a later tree */
	struct weight weight;	   /* with its callees */
	uint64_t total, own;	   /* the weight_size() of that, and of the stacks that end in it */
	uint64_t start;		   /* the totals that lie to its left */
};

struct flame {
	LIST(struct flame_node) nodes; /* a parent comes before its children */
	int *order;		       /* each node's children side by side, the heaviest first */
};

/* The rows of one task or CPU. `untold` counts those that no longer say whose they are. */
struct stacks stacks_of_subject(const struct stacks *stacks, struct subject subject,
				uint64_t *untold, struct arena *arena);

/* The same for a group. */
struct stacks stacks_of_members(const struct stacks *stacks, const struct members *members,
				uint64_t *untold, struct arena *arena);

/* From the programs down to the functions that ran, or `reversed` from those up. It points into
 * `stacks`. */
struct flame flame_build(const struct stacks *stacks, bool reversed, struct arena *arena);
int flame_find(const struct flame *flame, uint64_t path); /* the root, if it has gone */
bool flame_matches(const char *name, const char *search); /* a part of it, in any case */
/* The stacks that have a match, each taken once. */
struct weight stacks_matching(const struct stacks *stacks, const char *search);

static inline const struct flame_node *flame_child(const struct flame *flame,
						   const struct flame_node *node, int nth)
{
	return &flame->nodes.v[flame->order[node->first_child + nth]];
}
