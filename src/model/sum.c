#include "model/sum.h"

#include <assert.h>

#include "model/section.h"

#define WASTE_BYTES (64 << 10) /* that a small sum may hold in texts and lists that it outgrew */

void frame_merge(struct frame_sum *sum, const struct frame *part)
{
	struct frame *total = &sum->frame;
	struct settings before = total->settings;

	assert(part != total);
	for (const struct section *const *section = sections; *section; section++)
		(*section)->merge(sum, part);

	/* The extent comes last, since the sections weigh their means by it. */
	if (!sum->has_parts) {
		total->start_ns = part->start_ns;
		sum->fresh_size = sum->arena.size;
	}
	total->end_ns = part->end_ns;
	total->seconds += part->seconds;
	total->seq = part->seq;
	total->time = part->time;
	total->late |= part->late;
	total->settings = part->settings;
	total->settings.cpus = sum_text(sum, before.cpus, part->settings.cpus);
	total->settings.from = sum_text(sum, before.from, part->settings.from);
	total->settings.to = sum_text(sum, before.to, part->settings.to);
	sum->has_parts = true;
}

void frame_sum_rebuild(struct frame_sum *sum)
{
	struct frame_sum fresh = { 0 };

	frame_merge(&fresh, &sum->frame);
	frame_sum_clear(sum);
	*sum = fresh;
}

void frame_sum_thin(struct frame_sum *sum, const struct thinning *thinning)
{
	bool thinned = false;

	for (const struct section *const *section = sections; *section; section++)
		thinned |= (*section)->thin && (*section)->thin(sum, thinning);
	if (thinned || sum->arena.size > 2 * sum->fresh_size + WASTE_BYTES)
		frame_sum_rebuild(sum);
}

struct frame frame_sum_result(const struct frame_sum *sum, const struct frame *latest,
			      struct arena *arena)
{
	struct frame result = sum->frame;

	for (const struct section *const *section = sections; *section; section++)
		if ((*section)->finish)
			(*section)->finish(sum, latest, &result, arena);
	return result;
}

void frame_sum_clear(struct frame_sum *sum)
{
	arena_free(&sum->arena);
	map_clear(&sum->places);
	map_clear(&sum->stack_places);
	*sum = (struct frame_sum){ 0 };
}
