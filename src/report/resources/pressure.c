#include "report/resources/pressure.h"

#define NOTABLE_PCT 1
#define CGROUP_WIDTH 24

static void say_throttle(struct line *line, const struct pressure *pressure)
{
	const struct throttle *worst = NULL;
	char cgroup[CELL_SIZE / 2];

	list_each(throttle, &pressure->throttles)
		worst = !worst || throttle->ns > worst->ns ? throttle : worst;
	if (!worst || !worst->periods)
		return;
	text_fit_end(cgroup, sizeof(cgroup), worst->cgroup, CGROUP_WIDTH);
	say(*line, "%sthrottled %s %.0f%%", line->s[0] ? "  " : "", cgroup,
	    fmin(100, 100 * real(worst->throttled_periods) / real(worst->periods)));
	if (pressure->throttles.n > 1)
		say(*line, " and %zu more", pressure->throttles.n - 1);
}

struct line pressure_report_brief(const struct frame *frame)
{
	struct proc_stat all = { 0 };
	struct line line = { "" };

	for (int of = 0; of < PRESSURES; of++) {
		double pct = real(frame->pressure.of[of].some_ns) / 1e7 / frame->seconds;

		if (frame->pressure.of[of].known && pct >= NOTABLE_PCT)
			say(line, "%s %s %.0f%%", line.s[0] ? "" : "pressure", pressure_names[of],
			    fmin(pct, 100));
	}
	list_each(cpu, &frame->cpus)
		proc_stat_add(&all, &cpu->proc_stat);

	double iowait = proc_stat_vmstat(&all).wa;

	if (iowait >= NOTABLE_PCT)
		say(line, "%siowait %.0f%%", line.s[0] ? "  " : "", iowait);
	say_throttle(&line, &frame->pressure);
	return line;
}
