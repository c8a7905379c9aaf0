#include "io/replay/index.h"

#include "base/clock.h"
#include "io/reader.h"

#define PROBE_NS (30 * NS_PER_MS) /* of our own CPU time, in which a probe must find a frame */
#define TYPICAL_COMPRESSION 8

void index_open(struct index *index, int fd, uint64_t size)
{
	index->fd = fd;
	index->size = size;
	index->stride = 1;
	skimmer_start(&index->skimmer, fd, index->marks);
}

void index_free(struct index *index)
{
	lines_free(&index->skimmer.lines);
}

/* When the marks are full, every second one goes, so any length of file takes the same memory. */
static void add_mark(struct index *index, const struct mark *mark)
{
	if (index->count == MARKS_MAX) {
		for (size_t i = 0; i < MARKS_MAX / 2; i++) {
			index->marks[i] = index->marks[2 * i];
			index->spots[i] = index->spots[2 * i];
			spot_add(&index->spots[i], &index->spots[2 * i + 1]);
		}
		index->count = MARKS_MAX / 2;
		index->stride *= 2;
	}
	index->spots[index->count] = NO_SPOT;
	index->marks[index->count++] = *mark;
}

static void add_frame(struct index *index, const struct glance *glance)
{
	uint64_t frame = glance->mark.frames;
	bool switches = frame && !source_equal(glance->source, index->source);
	struct seek_point *seek_point = &index->seek_point;

	if (frame % index->stride == 0)
		add_mark(index, &glance->mark);
	spot_add(&index->spots[index->count - 1],
		 &(struct spot){ .load = glance->load,
				 .peak_frame = frame,
				 .marks = (switches ? SPOT_SWITCH : 0U) |
					  (glance_may_have_drops(glance) ? SPOT_DROP : 0U),
				 .marked_frame = frame });
	index->source = glance->source;
	if (seek_point->is_set && !seek_point->is_counted &&
	    !place_is_before(glance->mark.frame_place, seek_point->mark.frame_place)) {
		seek_point->counted = index->skimmer.next;
		seek_point->is_counted = true;
	}
}

bool index_extend(struct index *index, uint64_t deadline)
{
	struct glance glance;

	do {
		enum skimmed found = skimmer_next(&index->skimmer, &glance);

		if (found == SKIMMED_FRAME)
			add_frame(index, &glance);
		else if (found == SKIMMED_TRIGGER && index->count)
			spot_add(&index->spots[index->count - 1],
				 &(struct spot){ .load = NAN,
						 .marks = SPOT_TRIGGER,
						 .marked_frame = index->skimmer.next.frames - 1 });
	} while (!index->skimmer.ended && clock_now() < deadline);
	return index->skimmer.ended;
}

struct timeline index_timeline(struct index *index)
{
	double read = (double)index->skimmer.lines.input.offset / (double)MAX(index->size, 1);

	return (struct timeline){ .spots = { index->spots, index->count },
				  .stride = index->stride,
				  .frames = index->skimmer.next.frames,
				  .known = index->skimmer.ended ? 1 : fmin(1, read) };
}

const struct mark *index_before_frame(const struct index *index, uint64_t frame)
{
	uint64_t place = (frame - MIN(frame, WARM_UP_FRAMES)) / index->stride;

	if (frame >= UNCOUNTED)
		return &index->seek_point.mark;
	return &index->marks[MIN(place, MAX(index->count, 1) - 1)];
}

/*
 * The mark behind the first whole frame from that offset on. It is taken to be of the run last
 * seen.
 */
static bool probe(const struct index *index, uint64_t offset, struct mark *found)
{
	struct mark from = index->skimmer.next;
	struct skimmer skimmer = { 0 };
	struct glance glance;
	uint64_t deadline = clock_read(CLOCK_THREAD_CPUTIME_ID) + PROBE_NS;
	bool ok = false;

	from.place = (struct text_place){ .offset = offset };
	skimmer_start(&skimmer, index->fd, &from);
	while (!ok && !skimmer.ended && clock_read(CLOCK_THREAD_CPUTIME_ID) < deadline)
		ok = skimmer_next(&skimmer, &glance) == SKIMMED_FRAME && glance.mark.time;
	*found = skimmer.next;
	found->line = found->frames = UNCOUNTED;
	lines_free(&skimmer.lines);
	return ok;
}

/* Times that do not rise are left to the index itself. */
static bool set_seek_point(struct index *index, int64_t time)
{
	bool compressed = index->skimmer.lines.input.kind == INPUT_COMPRESSED;
	uint64_t near = WARM_UP_BYTES / (compressed ? TYPICAL_COMPRESSION : 1);
	uint64_t indexed = index->skimmer.lines.input.offset, low = indexed, high = index->size;
	int64_t earliest = index->skimmer.next.time, latest = INT64_MAX;
	struct mark mark;

	while (low + near < high) {
		uint64_t middle = low + (high - low) / 2;

		if (!probe(index, middle, &mark)) {
			high = middle;
		} else if (mark.time < earliest || mark.time > latest) {
			return false;
		} else if (mark.time < time) {
			low = middle;
			earliest = mark.time;
		} else {
			high = middle;
			latest = mark.time;
		}
	}
	/* The last frame must not be the seek point's own, which is not played. */
	for (uint64_t back = near; low > indexed + back; back *= 2) {
		if (probe(index, low - back, &mark) && mark.time < earliest) {
			index->seek_point = (struct seek_point){ .is_set = true, .mark = mark };
			return true;
		}
	}
	return false;
}

/* Recordings that were joined may be in any order, so times need not rise. */
const struct mark *index_before_time(struct index *index, int64_t time, uint64_t *frame)
{
	const struct mark *best = index->marks;

	for (const struct mark *mark = best; mark < index->marks + index->count; mark++)
		if (mark->time <= time ? best->time > time || mark->time > best->time
				       : mark->time < best->time)
			best = mark;
	*frame = best->frames;
	if (index->count && !index->skimmer.ended && time > index->skimmer.next.time &&
	    set_seek_point(index, time))
		*frame = UNCOUNTED;
	return index_before_frame(index, *frame);
}

bool index_time_at(struct index *index, double share, int64_t *time)
{
	struct mark mark;
	bool found = probe(index, (uint64_t)(CLAMP(share, 0, 1) * (double)index->size), &mark);

	*time = mark.time;
	return found;
}
