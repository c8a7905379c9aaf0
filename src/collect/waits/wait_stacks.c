/* The instrument that takes the stacks of waits. The waits instrument gives them their weights. */
#include <errno.h>

#include "collect/stacks/takers.h"

#include "bpf/waits/waits.h"
#include "wait_stacks.skel.h"

static bool wanted(const struct settings *settings)
{
	return settings_take_wait_stacks(settings);
}

static int load(struct taker *taker, struct collection *collection)
{
	struct kernel *kernel = &collection->kernel;
	struct wait_stacks_bpf *skeleton = OBJECT_OPEN(taker->object, kernel, wait_stacks);

	if (!skeleton)
		return errno;
	assert(kernel->thread_states);
	loader_share_maps(skeleton->obj, kernel->thread_states->bpf);
	skeleton->rodata->wait_limits.thread_sets =
		bpf_map__max_entries(skeleton->maps.thread_tags);
	return taker_start(taker, collection, STACKS_OF_WAIT, &skeleton->rodata->limits, NULL);
}

static bool open_taker(void *self, struct collection *collection, struct error *error)
{
	return taker_open(self, collection, load, error);
}

const struct instrument wait_stacks_instrument = {
	.size = sizeof(struct taker),
	.wanted = wanted,
	.open = open_taker,
	.close = taker_close,
};
