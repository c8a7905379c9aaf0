#include "stats/timeline.h"

/* A peak rises this far from the usual load towards the highest, and by so many CPUs at least. */
#define PEAK_SHARE 0.25
#define PEAK_CPUS 0.15

double frame_load(const struct frame *frame)
{
	double load = NAN;

	list_each(cpu, &frame->cpus)
		if (cpu->pct.known)
			load = fmax(0, load) + shares_busy(&cpu->pct) / 100;
	return load;
}

static unsigned highest(unsigned marks)
{
	return marks ? 1U << (31 - __builtin_clz(marks)) : 0;
}

void spot_add(struct spot *sum, const struct spot *later)
{
	if (later->load > sum->load ||
	    (isnan(sum->load) && (!isnan(later->load) || !sum->peak_frame))) {
		sum->load = later->load;
		sum->peak_frame = later->peak_frame;
	}
	if (highest(later->marks) > highest(sum->marks))
		sum->marked_frame = later->marked_frame;
	sum->marks |= later->marks;
}

/* The small term keeps a part that ends where a spot begins from reaching into it by rounding. */
bool timeline_part(const struct timeline *timeline, double from, double to, struct spot *sum)
{
	*sum = NO_SPOT;
	if (!timeline->spots.n || !(from < timeline->known))
		return false;

	double scale = (double)timeline->frames / (double)timeline->stride / timeline->known;
	size_t first = MIN((size_t)(fmax(0, from) * scale + 1e-9), timeline->spots.n - 1);
	size_t last = (size_t)fmax(0, fmin(to, timeline->known) * scale - 1e-9);

	for (size_t i = first; i <= CLAMP(last, first, timeline->spots.n - 1); i++)
		spot_add(sum, &timeline->spots.v[i]);
	return true;
}

double timeline_top(const struct timeline *timeline)
{
	double top = NAN;

	list_each(spot, &timeline->spots)
		top = fmax(top, spot->load);
	return top;
}

static int rising(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

/* The lower quartile, which is the calm level also of a run that is busy more often than not. */
static double usual_load(const struct timeline *timeline)
{
	LIST(double) loads = { 0 };

	list_each(spot, &timeline->spots)
		if (!isnan(spot->load))
			*list_add(NULL, &loads) = spot->load;
	list_sort(&loads, rising);

	double usual = loads.n ? loads.v[loads.n / 4] : NAN;

	free(loads.v);
	return usual;
}

uint64_t timeline_next_peak(const struct timeline *timeline, uint64_t from)
{
	double usual = usual_load(timeline);
	double least = usual + fmax(PEAK_CPUS, PEAK_SHARE * (timeline_top(timeline) - usual));
	struct spot peak = NO_SPOT;

	list_each(spot, &timeline->spots) {
		if (spot->load >= least)
			spot_add(&peak, spot);
		else if (!isnan(peak.load) && peak.peak_frame >= from)
			break;
		else
			peak = NO_SPOT;
	}
	return !isnan(peak.load) && peak.peak_frame >= from ? peak.peak_frame : UNKNOWN;
}
