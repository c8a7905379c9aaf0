#include "stats/resources/trend.h"

#define REACH_SECONDS 600
#define NOTABLE_BYTES (256 << 10)
#define STEPS_OF_CLIMB 4	 /* that it takes at least */
#define STEPS_OF_JAGGED_CLIMB 12 /* and where it also falls, as fewer can rise by chance */
#define WHOLE_SHARE 0.9		 /* of the delay, as frames end a little early or late */

static double seconds_of(const struct rss_history *history)
{
	double seconds = 0;

	for (int i = 0; i < history->count; i++)
		seconds += history->steps[i].seconds;
	return seconds;
}

static void join(struct rss_step *step, struct rss_step later)
{
	*step = (struct rss_step){ later.last, MIN(step->least, later.least),
				   step->fallen + later.fallen, step->seconds + later.seconds };
}

static void make_room(struct rss_history *history)
{
	struct rss_step *steps = history->steps;

	if (seconds_of(history) >= REACH_SECONDS) {
		memmove(steps, steps + 1, (size_t)--history->count * sizeof(*steps));
		return;
	}
	history->count /= 2;
	history->stride *= 2;
	for (size_t i = 0; i < (size_t)history->count; i++) {
		steps[i] = steps[2 * i];
		join(&steps[i], steps[2 * i + 1]);
	}
}

/* A frame that a key or a switch has cut short gives a step in which little can have happened. */
static bool ends_in_short_step(const struct rss_history *history)
{
	return history->count > 1 && history->stride == 1 &&
	       history->steps[history->count - 1].seconds < WHOLE_SHARE * history->delay;
}

void rss_history_add(struct rss_history *history, uint64_t bytes, double seconds)
{
	uint64_t before = history->count ? history->steps[history->count - 1].last : bytes;
	struct rss_step step = { bytes, bytes, before - MIN(before, bytes),
				 history->count ? seconds : 0 };

	history->stride = MAX(history->stride, 1);
	if (ends_in_short_step(history)) {
		join(&history->steps[history->count - 1], step);
		history->steps[history->count - 1].least = bytes;
		return;
	}
	if (history->count && history->readings < history->stride) {
		join(&history->steps[history->count - 1], step);
		history->readings++;
		return;
	}
	if (history->count == RSS_POINTS)
		make_room(history);
	history->steps[history->count++] = step;
	history->readings = 1;
}

struct extent {
	double least, most, fallen;
};

static struct extent extent_of(const struct rss_step *steps, int count)
{
	struct extent extent = { INFINITY };

	for (int i = 0; i < count; i++) {
		extent.least = fmin(extent.least, (double)steps[i].least);
		extent.most = fmax(extent.most, (double)steps[i].last);
		extent.fallen += (double)steps[i].fallen;
	}
	return extent;
}

static bool is_jagged(struct extent extent)
{
	return extent.fallen > (extent.most - extent.least) / 4;
}

/*
 * What is given back does not count, so it goes by the floor, which must rise from third to third.
 */
static bool climbs(const struct rss_step *steps, int count, bool may_fall_unseen)
{
	struct extent all = extent_of(steps, count);
	double rise = fmax((all.most - all.least) / 8, NOTABLE_BYTES / 4.0), floor = -INFINITY;

	if (count < (is_jagged(all) || may_fall_unseen ? STEPS_OF_JAGGED_CLIMB : STEPS_OF_CLIMB))
		return false;
	for (int third = 0; third < 3; third++) {
		int first = count * third / 3;
		double least = extent_of(steps + first, count * (third + 1) / 3 - first).least;

		if (least < floor + rise)
			return false;
		floor = least;
	}
	return is_jagged(all) || (double)steps[count - 1].last >= floor + rise / 2;
}

/* A program's start can outweigh a slow climb, which the later half then shows. */
int rss_history_trend(const struct rss_history *history)
{
	const struct rss_step *steps = history->steps;
	int count = history->count - ends_in_short_step(history), half = count / 2;
	bool below_peak = history->below_peak && history->stride == 1;
	struct extent all = extent_of(steps, count);

	if (!(all.most - all.least >= NOTABLE_BYTES))
		return TREND_FLAT;

	double change = (double)steps[count - 1].last - (double)steps[0].least;

	if (climbs(steps, count, below_peak) ||
	    (!is_jagged(all) && climbs(steps + half, count - half, below_peak)))
		return TREND_CLIMBS;
	if (is_jagged(all) && all.fallen + change > (all.most - all.least) / 4)
		return TREND_SAWTOOTH;
	return change > 0 ? TREND_GREW : TREND_SHRANK;
}

void rss_history_describe(const struct rss_history *history, struct grower *grower,
			  struct arena *arena)
{
	grower->rss_bytes = history->steps[history->count - 1].last;
	grower->trend = rss_history_trend(history);
	grower->seconds = round(seconds_of(history) * 1000) / 1000;
	grower->change_bytes = (int64_t)(grower->rss_bytes - history->steps[0].least);
	for (int i = 0; i < history->count; i++)
		*list_add(arena, &grower->history) = history->steps[i].last;
}
