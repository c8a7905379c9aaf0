#include "model/section.h"

#include <assert.h>

size_t sum_place(struct frame_sum *sum, struct row_key key, size_t next)
{
	if (!sum->places.key_size)
		sum->places = MAP_OF(struct row_key, size_t);

	size_t known = sum->places.count, *place = map_get(&sum->places, &key);

	if (sum->places.count > known)
		*place = next;
	else
		assert(*place <
		       next); /* or two lists share a name, or one was cut outside thin() */
	return *place;
}

const char *sum_text(struct frame_sum *sum, const char *kept, const char *text)
{
	return kept && text && !strcmp(kept, text) ? kept : arena_strdup(&sum->arena, text);
}

double sum_mean(const struct frame_sum *sum, double so_far, double value, const struct frame *part)
{
	if (!sum->has_parts || (isnan(so_far) && isnan(value)))
		return value;
	/* fmax() gives 0 for NaN. */
	return (fmax(0, so_far) * sum->frame.seconds + fmax(0, value) * part->seconds) /
	       (sum->frame.seconds + part->seconds);
}
