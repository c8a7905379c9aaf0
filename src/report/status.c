#include "report/status.h"

#include "base/date.h"
#include "feed/aids.h"
#include "feed/settings.h"
#include "model/names.h"

struct line report_source(struct source source)
{
	struct line line = { "" };

	say(line, "%s", name_in(source_names, source.name));
	if (source.hz != NONE)
		say(line, " %d Hz", source.hz);
	return line;
}

/* Until a frame has come of a source that was just chosen, its rates are not known. */
struct line report_rates(const struct frame *frame, struct source source)
{
	struct line line = { "" };
	double least = INFINITY, most = 0;

	list_each(cpu, &frame->cpus) {
		least = fmin(least, round(cpu->hz));
		most = fmax(most, round(cpu->hz));
	}
	if (!(frame->settings.budget > 0 && most > 0) || !source_equal(source, frame->source))
		return report_source(source);
	say(line, "%s ", name_in(source_names, source.name));
	if (least < most)
		say(line, "%.0f-", least);
	say(line, "%.0f Hz", most);
	return line;
}

struct line report_achieved(const struct frame *frame)
{
	struct line line = { "" };
	uint64_t missed = frame_all_cpus(frame).missed;

	if (isnan(frame->source.achieved_hz))
		return line;
	say(line, " (got %.0f", frame->source.achieved_hz);
	if (missed && missed != UNKNOWN)
		say(line, ", missed %s", brief_count(real(missed)).s);
	say(line, ")");
	return line;
}

/* How many came is not said: an idle CPU gives fewer, and jitter's rate varies by design. */
struct line report_missed(const struct frame *frame, struct source source)
{
	struct line line = { "" };
	uint64_t missed = frame_all_cpus(frame).missed;

	if (source_equal(source, frame->source) && missed && missed != UNKNOWN)
		say(line, " (missed %s)", brief_count(real(missed)).s);
	return line;
}

/* Under a budget the frame has the mean of the CPUs, and the one with the highest rate pays more.
 */
static double most_sampling_pct(const struct frame *frame)
{
	double most = 0;

	if (!(frame->settings.budget > 0))
		return frame->cost.sampling_pct;
	list_each(cpu, &frame->cpus)
		most = fmax(most, cpu->hz);
	return frame->cost.sampling_pct * fmax(1, most / frame_all_cpus(frame).hz);
}

/* The kernel's on our behalf. Not every recording tells what the hooks took. */
static double kernel_pct(const struct frame *frame)
{
	return most_sampling_pct(frame) + fmax(frame->cost.hooks_pct, 0);
}

struct line report_cost(const struct frame *frame)
{
	struct line line = { "" };

	say(line, "cost %s+%s%%", brief_percent(frame->cost.monitor_pct).s,
	    brief_percent(kernel_pct(frame)).s);
	return line;
}

struct line report_overhead(const struct frame *frame, bool in_parts)
{
	struct line line = { "" };
	double all = frame->cost.monitor_pct + kernel_pct(frame);

	if (isnan(all))
		return (struct line){ "overhead -" };
	say(line, "overhead %s%%", brief_percent(all).s);
	if (in_parts)
		say(line, " of a CPU (%s in the kernel)", brief_percent(kernel_pct(frame)).s);
	return line;
}

/* The time around a missed switch is mended from the scheduler's own counts. */
#define UNSEEN_SWITCHES_NOTABLE 0.02

struct line report_unseen_switches(uint64_t unseen, uint64_t switches)
{
	struct line line = { "" };
	bool can_judge = real(switches) > 0;

	if (!(real(unseen) > (can_judge ? UNSEEN_SWITCHES_NOTABLE * real(switches) : 0)))
		return line;
	say(line, "the kernel ran no BPF for %s task switches", brief_count(real(unseen)).s);
	if (can_judge)
		say(line, ", so some time may be in the wrong row; do not trust small rows");
	return line;
}

struct line report_settings(const struct settings *settings)
{
	struct line line = { "" };
	struct settings asked = aids_left_out(*settings);
	char names[64];

	if (settings->budget > 0)
		say(line, "  budget %g%%", settings->budget);
	if (settings->stream)
		say(line, "  stream on");
	settings_each(setting)
		if (setting->is && *setting_switch(&asked, setting->place))
			say(line, "  %s on", setting->name);
	if (settings->cpus)
		say(line, "  cpus %s", settings->cpus);
	if (settings->from)
		say(line, "  from %s", settings->from);
	if (settings->to)
		say(line, "  to %s", settings->to);
	if (settings->reasons != ALL_REASONS)
		say(line, "  reason %s",
		    names_of_mask(reason_names, settings->reasons, names, sizeof(names)));
	return line;
}

struct sentence report_firing(const struct firing *firing)
{
	return text_sentence("%s fired at %s: %s%s%s", firing->condition,
			     date_local(firing->time, "%Y-%m-%d %H:%M:%S").s, firing->seen,
			     firing->snapshot ? "; its snapshot is " : "",
			     firing->snapshot ? firing->snapshot : "");
}

struct line report_skipped(struct traffic skipped)
{
	struct line line = { "" };

	say(line, "%llu frames", (unsigned long long)skipped.frames);
	if (skipped.events)
		say(line, " and %llu events", (unsigned long long)skipped.events);
	say(line, " skipped: the reader or the link was too slow");
	return line;
}

struct line report_full_tables(uint64_t total, const uint64_t *by_table)
{
	struct line line = { "" };

	for (int table = 0; table < TABLE_COUNT; table++)
		if (real(by_table[table]) > 0)
			say(line, "%s%s table full: %s counts have no row (%s)",
			    line.s[0] ? "; " : "", table_words[table].name,
			    brief_count(real(by_table[table])).s, table_words[table].remedy);
	/* Not every recording says which. */
	if (!line.s[0] && real(total) > 0)
		say(line, "table full: %s counts have no row", brief_count(real(total)).s);
	return line;
}
