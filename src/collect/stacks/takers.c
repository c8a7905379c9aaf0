#include "collect/stacks/takers.h"

#include "collect/bpf/features.h"

bool taker_open(struct taker *taker, struct collection *collection, taker_loader *load,
		struct error *error)
{
	struct profiler *profiler = collection->profiler;
	struct kernel *kernel = &collection->kernel;
	bool is_first = profiler->unwinder.reach != REACH_STACKS;
	struct error why;

	if (!profiler_reach(profiler, kernel, REACH_STACKS, &why))
		return fail(error, "there are no stacks here: %.600s", why.text);
	/* Only at the start, and a screen shows its first picture sooner without this. */
	if (is_first && !collection->origin && !(collection->setup.first_delay > 0))
		profiler_warm_up(profiler, collection->setup.command);
	return features_explain(kernel, FEATURE_STACKS, load ? load(taker, collection) : 0,
				"there are no stacks here", error);
}

int taker_start(struct taker *taker, const struct collection *collection, int of,
		struct stack_limits *limits, const struct object_map *maps)
{
	const struct unwinder *unwinder = &collection->profiler->unwinder;

	*limits = unwinder->limits;
	limits->set = (uint32_t)of;
	loader_share_maps(taker->object->bpf, unwinder->object->bpf);

	int code = object_load(taker->object, maps);

	if (!code)
		code = unwinder_link_stages(unwinder, taker->object);
	return code ? code : object_attach(taker->object, NULL);
}

void taker_close(void *self)
{
	object_close(((struct taker *)self)->object);
}

static bool samples_wanted(const struct settings *settings)
{
	return settings_gather_stacks(settings, STACKS_OF_CPU);
}

static bool open_for_samples(void *self, struct collection *collection, struct error *error)
{
	return taker_open(self, collection, NULL, error);
}

const struct instrument sample_stacks_instrument = {
	.size = sizeof(struct taker),
	.wanted = samples_wanted,
	.open = open_for_samples,
};
