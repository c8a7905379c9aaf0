#include "collect/collection.h"

#include <assert.h>

void collection_switch_to(struct collection *collection, const struct plan *plan)
{
	assert(!collection->switching);
	collection->next = *plan;
	collection->switching = true;
}

bool collection_switch(struct collection *collection, const struct settings *settings,
		       struct error *error)
{
	struct plan plan;

	if (!plan_make(&plan, settings, &collection->kernel.machine, error))
		return false;
	plan.source = collection->plan.source;
	collection_switch_to(collection, &plan);
	return true;
}

void collection_end_frame(struct collection *collection)
{
	struct plan same = collection->plan;

	same.arena = (struct arena){ 0 };
	same.settings = settings_copy(&same.arena, &collection->plan.settings);
	collection_switch_to(collection, &same);
}
