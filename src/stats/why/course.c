#include "stats/why/course.h"

static struct course_step step_of(const struct frame *frame)
{
	const struct pressure *pressure = &frame->pressure;
	struct cpu all = frame_all_cpus(frame);
	struct split split = shares_split(&all.pct);
	struct course_step step = { frame->seconds };
	double sampled = 0;

	list_each(cpu, &frame->cpus)
		sampled += cpu->pct.known * frame->seconds;
	step.sums[COURSE_USER] = split.pct[SPLIT_USER] / 100 * sampled;
	step.sums[COURSE_KERNEL] = split.pct[SPLIT_KERNEL] / 100 * sampled;
	step.sums[COURSE_RUNNABLE] = real(all.runnable_ns) / 1e9;
	list_each(throttle, &pressure->throttles)
		step.sums[COURSE_THROTTLED] += real(throttle->ns) / 1e9;
	for (int of = PRESSURE_IO; of <= PRESSURE_MEMORY; of++)
		step.sums[of == PRESSURE_IO ? COURSE_IO : COURSE_MEMORY] =
			pressure->of[of].known ? real(pressure->of[of].some_ns) / 1e9 : NAN;
	step.sums[COURSE_STEAL] =
		all.proc_stat.known ? real(all.proc_stat.column[STAT_STEAL]) / 100 : NAN;
	return step;
}

static void join(struct course_step *step, const struct course_step *later)
{
	step->seconds += later->seconds;
	for (int i = 0; i < COURSE_SERIES; i++)
		step->sums[i] = isnan(step->sums[i]) ? later->sums[i]
						     : step->sums[i] + fmax(0, later->sums[i]);
}

static void halve(struct course *course)
{
	course->count /= 2;
	course->least_seconds = 0;
	for (size_t i = 0; i < course->count; i++) {
		course->steps[i] = course->steps[2 * i];
		join(&course->steps[i], &course->steps[2 * i + 1]);
		/* A little under their mean, as frames end a little early or late. */
		course->least_seconds += 0.9 * course->steps[i].seconds / (double)course->count;
	}
}

void course_add(struct course *course, const struct frame *frame)
{
	struct course_step step = step_of(frame);
	struct course_step *last = course->count ? &course->steps[course->count - 1] : NULL;

	if (last && (last->seconds < fmax(course->least_seconds, GLIMPSE_SECONDS) ||
		     step.seconds < GLIMPSE_SECONDS)) {
		join(last, &step);
		return;
	}
	if (course->count == COURSE_STEPS)
		halve(course);
	course->steps[course->count++] = step;
}
