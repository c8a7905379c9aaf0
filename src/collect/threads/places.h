/* Stacks that were kept by their ids, as the plain names that a slow call or a holder has. */
#pragma once

#include "collect/stacks/kept_stacks.h"

struct named_place {
	struct place place;
	size_t user_depth; /* of its functions, those that are not the kernel's */
	const char *leaf;
	uint64_t hash; /* equal for stacks that differ only in their lines */
};

/* Good for one frame, whose arena the names are in. */
struct places {
	const struct kept_stacks *kept; /* NULL while no stacks are taken */
	struct arena *arena;
	struct map by_id;
};

struct places places_make(const struct kept_stacks *kept, struct arena *arena);
void places_free(struct places *places);
const struct named_place *places_find(struct places *places, uint64_t id); /* or NULL */
