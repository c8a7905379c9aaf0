#include "collect/threads/places.h"

#include "stats/findings/own_code.h"

#define DEPTH_MAX 128	    /* the outermost of a deeper stack are left out */
#define OWN_ABOVE_HELPERS 2 /* a thread's entry, and what that calls */
#define NAME_BYTES 1024	    /* templates can have far longer names */

static const struct named_place *name_call(const struct places *places, int call)
{
	const struct stack_sets *stacks = &places->kept->calls.frame.stacks;
	struct named_place *named = arena_alloc(places->arena, sizeof(*named));
	int path[STACK_DEPTH_MAX], depth = stacks_path(&stacks->calls, call, path), kept = 0;

	for (int i = 0; i < depth && kept < DEPTH_MAX; i++)
		if (!stacks->functions.v[path[i]].plumbing)
			path[kept++] = path[i];
	for (int own = 0; kept;) {
		struct function function = function_without_line(stacks->functions.v[path[--kept]]);

		named->leaf = arena_printf(places->arena, "%.*s", NAME_BYTES,
					   function_label(&function, places->arena));
		*list_add(places->arena, &named->place.stack) = named->leaf;
		named->hash = named->hash * 31 + text_hash(named->leaf);
		named->user_depth += !function_in_kernel(&function);
		if (!function_is_own_code(&function))
			continue;
		named->place.caller = own++ >= OWN_ABOVE_HELPERS ? named->place.function : NULL;
		named->place.function = named->leaf;
	}
	return named->leaf ? named : NULL;
}

struct places places_make(const struct kept_stacks *kept, struct arena *arena)
{
	return (struct places){ kept, arena, MAP_OF(uint64_t, const struct named_place *) };
}

void places_free(struct places *places)
{
	map_clear(&places->by_id);
}

const struct named_place *places_find(struct places *places, uint64_t id)
{
	int call = places->kept ? kept_stacks_call(places->kept, id) : NONE;

	if (call == NONE)
		return NULL;

	const struct named_place **named = map_get(&places->by_id, &(uint64_t){ (uint64_t)call });

	if (!*named)
		*named = name_call(places, call);
	return *named;
}
