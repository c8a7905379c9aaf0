#include "collect/lines/file_lines.h"

#include "base/clock.h"

#define LOCATIONS_BYTES_MAX (64 << 20) /* of one file; further addresses go without */
#define FAILURES_MAX 2		       /* the first may be no fault of the file's */
#define PAUSE_FACTOR 100 /* a file is not opened again for so many times the CPU that it took */
#define PAUSE_NS_MAX (60 * NS_PER_SEC)

bool file_lines_find(struct file_lines *lines, uint64_t offset, const struct source_frame **frames,
		     int *count)
{
	const struct location *location = map_find(&lines->locations.by_offset, &offset);

	*count = location && location->is_answered ? location->count : 0;
	*frames = *count ? &lines->locations.frames.v[location->first] : NULL;
	if (!lines->has_any || location)
		return !lines->has_any || location->is_answered;
	if (locations_bytes(&lines->locations) > LOCATIONS_BYTES_MAX)
		return true;
	locations_get(&lines->locations, offset);
	*list_add(NULL, &lines->wanted) = offset;
	return false;
}

/* Those that were met first go first, and they are likely to be the hottest. */
bool file_lines_ask(struct file_lines *lines, bool urgent, struct errand *errand)
{
	size_t count = MIN(lines->wanted.n, JOB_OFFSETS_MAX);

	if (!count || lines->is_asking ||
	    !(lines->helper.pid || urgent || clock_now() >= lines->next_opening))
		return false;
	errand->lines = xcalloc(1, sizeof(*errand->lines));
	errand->lines->kind = JOB_LINES;
	errand->lines->count = (uint32_t)count;
	memcpy(errand->lines->offsets, lines->wanted.v, count * sizeof(uint64_t));
	lines->wanted.n -= count;
	memmove(lines->wanted.v, lines->wanted.v + count, lines->wanted.n * sizeof(uint64_t));
	errand->identity = lines->identity;
	errand->helper = lines->helper;
	lines->helper.pid = 0;
	return lines->is_asking = true;
}

bool file_lines_take(struct file_lines *lines, struct errand *errand)
{
	bool is_read = errand->result == ERRAND_READ;

	lines->is_asking = false;
	lines->helper = errand->helper;
	lines->helper_bytes = errand->helper_bytes;
	lines->answered_at = clock_now();
	lines->opening_ns = lines->opening_ns ? lines->opening_ns : errand->spent_ns;
	errand->helper.pid = 0;
	if (is_read)
		locations_read(&lines->locations, errand->locations, errand->location_bytes);
	for (uint32_t i = 0; i < errand->lines->count; i++) {
		if (is_read)
			locations_get(&lines->locations, errand->lines->offsets[i])->is_answered =
				true;
		else
			*list_add(NULL, &lines->wanted) = errand->lines->offsets[i];
	}
	errand_free(errand);
	if (!is_read && ++lines->failures == FAILURES_MAX) {
		lines->has_any = false;
		lines->wanted.n = 0;
	}
	return lines->has_any;
}

void file_lines_rest(struct file_lines *lines)
{
	helper_stop(&lines->helper);
	lines->helper_bytes = 0;
	lines->next_opening = clock_now() + MIN(PAUSE_FACTOR * lines->opening_ns, PAUSE_NS_MAX);
}

void file_lines_free(struct file_lines *lines)
{
	helper_stop(&lines->helper);
	locations_free(&lines->locations);
	free(lines->wanted.v);
	*lines = (struct file_lines){ 0 };
}
