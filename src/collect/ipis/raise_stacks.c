/* The instrument that takes the stacks of those who raise IPIs. */
#include <errno.h>

#include "collect/bpf/features.h"
#include "collect/stacks/takers.h"

#include "raise_stacks.skel.h"

static bool wanted(const struct settings *settings)
{
	return settings_gather_stacks(settings, STACKS_OF_IPI);
}

/* It must see the raises in the same way as the programs that count them. */
static int load(struct taker *taker, struct collection *collection)
{
	struct kernel *kernel = &collection->kernel;
	struct raise_stacks_bpf *skeleton = OBJECT_OPEN(taker->object, kernel, raise_stacks);
	struct bpf_program *program;

	if (!skeleton)
		return errno;
	bpf_object__for_each_program(program, skeleton->obj)
		bpf_program__set_autoload(program,
					  !strncmp(bpf_program__section_name(program), "fentry/",
						   7) == kernel->raises_by_fentry);
	return taker_start(taker, collection, STACKS_OF_IPI, &skeleton->rodata->limits, NULL);
}

static bool open_taker(void *self, struct collection *collection, struct error *error)
{
	return features_explain(&collection->kernel, FEATURE_IPI_RAISE, 0,
				"there are no stacks of IPIs here", error) &&
	       taker_open(self, collection, load, error);
}

const struct instrument raise_stacks_instrument = {
	.size = sizeof(struct taker),
	.wanted = wanted,
	.open = open_taker,
	.close = taker_close,
};
