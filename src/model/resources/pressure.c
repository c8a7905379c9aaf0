#include "model/resources/pressure.h"

#include "model/section.h"

const char *const pressure_names[PRESSURES + 1] = {
	[PRESSURE_CPU] = "cpu", [PRESSURE_IO] = "io", [PRESSURE_MEMORY] = "memory"
};

bool pressure_throttles(const struct pressure *pressure, const char *cgroup)
{
	for (size_t i = 0; i < MIN(pressure->throttles.n, THROTTLES_MAX); i++)
		if (cgroup_is_within(cgroup, pressure->throttles.v[i].cgroup))
			return true;
	return false;
}

static void merge(struct frame_sum *sum, const struct frame *part)
{
	struct pressure *total = &sum->frame.pressure;

	for (int of = 0; of < PRESSURES; of++) {
		const struct pressure_time *time = &part->pressure.of[of];

		if (!time->known)
			continue;
		total->of[of].full_ns = total->of[of].known
						? count_sum(total->of[of].full_ns, time->full_ns)
						: time->full_ns;
		total->of[of].some_ns += time->some_ns;
		total->of[of].known = true;
	}
	list_each(throttle, &part->pressure.throttles) {
		bool is_new;
		struct throttle *row =
			sum_row(sum, &total->throttles,
				ROW_KEY("throttles", text_hash(throttle->cgroup)), &is_new);

		row->cgroup = sum_text(sum, row->cgroup, throttle->cgroup);
		row->periods += throttle->periods;
		row->throttled_periods += throttle->throttled_periods;
		row->ns += throttle->ns;
	}
}

static int longest_first(const void *a, const void *b)
{
	return COMPARE(((const struct throttle *)b)->ns, ((const struct throttle *)a)->ns);
}

static bool thin(struct frame_sum *sum, const struct thinning *thinning)
{
	struct pressure *pressure = &sum->frame.pressure;

	if (pressure->throttles.n <= (size_t)8 * THROTTLES_MAX)
		return false;
	list_sort(&pressure->throttles, longest_first);
	pressure->throttles.n = THROTTLES_MAX;
	return true;
}

const struct section pressure_section = { .merge = merge, .thin = thin };
