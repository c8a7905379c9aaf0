/* The instrument that takes the stacks of those who read from the disks and write to them. */
#include <errno.h>

#include "collect/bpf/features.h"
#include "collect/stacks/takers.h"

#include "disk_stacks.skel.h"

static bool wanted(const struct settings *settings)
{
	return settings_gather_stacks(settings, STACKS_OF_DISK);
}

static int load(struct taker *taker, struct collection *collection)
{
	struct disk_stacks_bpf *skeleton =
		OBJECT_OPEN(taker->object, &collection->kernel, disk_stacks);

	return skeleton ? taker_start(taker, collection, STACKS_OF_DISK, &skeleton->rodata->limits,
				      NULL)
			: errno;
}

static bool open_taker(void *self, struct collection *collection, struct error *error)
{
	return features_explain(&collection->kernel, FEATURE_FILES, 0,
				"there are no stacks of the disks here", error) &&
	       taker_open(self, collection, load, error);
}

const struct instrument disk_stacks_instrument = {
	.size = sizeof(struct taker),
	.wanted = wanted,
	.open = open_taker,
	.close = taker_close,
};
