#include "report/resources/memory.h"

#include "model/names.h"
#include "report/tasks/tasks.h"
#include "stats/findings/memory.h"

#define GRAPH_WIDTH 16

/* From the least to the most that it has had, with the latest on the right. */
static struct line graph_of(const count_list *history)
{
	static const char *const blocks[] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	static const char *const ascii[] = { "_", "_", ".", ".", ":", ":", "+", "#" };
	size_t points = MIN(history->n, GRAPH_WIDTH);
	double least = INFINITY, most = 0;
	struct line line = { "" };

	list_each(bytes, history) {
		least = fmin(least, real(*bytes));
		most = fmax(most, real(*bytes));
	}
	for (size_t i = 1; i <= points; i++) {
		double share = (real(history->v[i * history->n / points - 1]) - least) /
			       fmax(most - least, 1);

		say(line, "%s", (text_has_unicode() ? blocks : ascii)[(int)round(share * 7)]);
	}
	return line;
}

static void grower_row(const struct table *table, size_t index, struct cells *out)
{
	const struct grower *grower = &table->frame->memory_use.growers.v[index];

	cell_text(out, brief_bytes(real(grower->rss_bytes)).s);
	cell_text(
		out,
		brief_byte_change(per_second_or_all(table->frame, (double)grower->growth_bytes)).s);
	cell_text(out, brief_byte_change((double)grower->change_bytes).s);
	cell_text(out, brief_duration(grower->seconds * 1e9).s);
	cell_text(out, graph_of(&grower->history).s);
	cell_text(out, name_in(trend_names, grower->trend));
	cell_tone(out, grower->trend == TREND_CLIMBS ? TONE_WARNING : TONE_PLAIN);
	cell_text(out, process_in_words(&grower->process).s);
}

static uint64_t grower_identity(const struct table *table, size_t index)
{
	return process_identity(&table->frame->memory_use.growers.v[index].process) * 2 + 1;
}

struct table growth_report_table(const struct frame *frame)
{
	static const struct column columns[] = {
		{ "RES", 6 },	    { "GROW/s", 6, 1 },		  { "CHANGE", 6 },
		{ "IN", 6, 3 },	    { "GRAPH", -GRAPH_WIDTH, 2 }, { "TREND", -8 },
		{ "PROCESS", -16 },
	};
	struct table table =
		TABLE("Growth", columns, frame->memory_use.growers.n, grower_row, frame, NULL);

	table.identity = grower_identity;
	return table;
}

static void stall_row(const struct table *table, size_t index, struct cells *out)
{
	const struct memory_stall *stall = &table->frame->memory_use.stalls.v[index];
	uint64_t of_machine = stall->ns[STALL_RECLAIM], of_cgroup = stall->ns[STALL_CGROUP_RECLAIM];

	cell_time(out, stall_total_ns(stall));
	cell_time(out, of_machine + of_cgroup);
	cell_time(out, stall->ns[STALL_COMPACTION]);
	cell_time(out, stall->ns[STALL_SWAP_IN]);
	cell_time(out, stall->ns[STALL_FAULT]);
	cell_text(out, process_in_words(&stall->process).s);
	cell_text(out, of_cgroup > of_machine ? stall->cgroup ? stall->cgroup : "its cgroup"
		       : of_machine	      ? "the machine"
					      : NULL);
}

static uint64_t stall_identity(const struct table *table, size_t index)
{
	return process_identity(&table->frame->memory_use.stalls.v[index].process) * 2 + 1;
}

struct table stall_report_table(const struct frame *frame)
{
	static const struct column columns[] = {
		{ "LOST", 6 },
		{ "RECLAIM", 7 },
		{ "COMPACT", 7, 2 },
		{ "SWAP-IN", 7, 1 },
		{ "FAULTS", 6, 1 },
		{ "PROCESS", -16, .is_answer = true },
		{ "LIMIT OF", -14, .keeps_end = true },
	};
	struct table table =
		TABLE("Stalls", columns, frame->memory_use.stalls.n, stall_row, frame, NULL);

	table.identity = stall_identity;
	return table;
}

const char *growth_report_headline(const struct frame *frame, struct arena *arena)
{
	const struct grower *first = frame->memory_use.growers.v;

	if (!frame->memory_use.growers.n)
		return "No process's memory has changed by much so far";
	if (first->trend != TREND_CLIMBS)
		return "No process climbs steadily so far";
	return arena_printf(
		arena, "%s climbs steadily: by %s in %s, to %s",
		process_in_words(&first->process).s, brief_bytes((double)first->change_bytes).s,
		brief_duration(first->seconds * 1e9).s, brief_bytes(real(first->rss_bytes)).s);
}

static const char *stall_in_words(const struct memory_stall *stall, struct arena *arena)
{
	static const char *const kinds[STALL_KINDS] = {
		[STALL_RECLAIM] = "reclaim, as the machine is short of memory",
		[STALL_CGROUP_RECLAIM] = "reclaim",
		[STALL_COMPACTION] = "compaction",
		[STALL_SWAP_IN] = "reading back from swap",
		[STALL_FAULT] = "major faults on files",
	};

	return arena_printf(
		arena, "%s lost %s, most of it to %s%s%s", process_in_words(&stall->process).s,
		brief_duration(real(stall_total_ns(stall))).s, kinds[stall_main_kind(stall)],
		stall->cgroup ? ", at the memory limit of " : "",
		stall->cgroup ? stall->cgroup : "");
}

const char *stall_report_headline(const struct frame *frame, struct arena *arena)
{
	return frame->memory_use.stalls.n ? stall_in_words(frame->memory_use.stalls.v, arena)
					  : NULL;
}

const char *kill_in_words(const struct oom_kill *kill, struct arena *arena)
{
	const char *size = kill->rss_bytes == UNKNOWN
				   ? ""
				   : arena_printf(arena, " with %s resident",
						  brief_bytes(real(kill->rss_bytes)).s);
	const char *cause = kill->limit == LIMIT_MACHINE ? ", as the machine had run out"
			    : kill->limit == LIMIT_CGROUP
				    ? arena_printf(arena, ", at the limit of %s",
						   kill->cgroup ? kill->cgroup : "its cgroup")
				    : "";

	return arena_printf(arena, "%s was killed for memory%s%s",
			    process_in_words(&kill->process).s, size, cause);
}

struct line memory_report_losses(const struct frame *frame)
{
	const struct memory_use *use = &frame->memory_use;
	struct line line = report_full_table(&frame->loss, TABLE_MEMORY);

	if (use->stalls_rest_ns)
		say(line, "%s%s of stalls have no row", line.s[0] ? "; " : "",
		    brief_duration(real(use->stalls_rest_ns)).s);
	if (use->kills_rest)
		say(line, "%s%s earlier kills are not listed", line.s[0] ? "; " : "",
		    brief_count(real(use->kills_rest)).s);
	if (use->untimed_faults)
		say(line,
		    "%s%s of the machine's major faults were not timed; --memory times them all",
		    line.s[0] ? "; " : "", brief_count(real(use->untimed_faults)).s);
	if (use->stalls.unknown)
		say(line, "%sstalls and kills were not measured, for which --check has the reason",
		    line.s[0] ? "; " : "");
	return line;
}

static void write_use(struct sheet *sheet, const char *lead, const struct frame *frame, size_t rows)
{
	const char *stalls = stall_report_headline(frame, &sheet->arena);
	struct line losses = memory_report_losses(frame);

	list_each(kill, &frame->memory_use.kills)
		sheet_line(sheet, lead, kill_in_words(kill, &sheet->arena));
	sheet_line(sheet, lead, growth_report_headline(frame, &sheet->arena));
	sheet_wide_table(sheet, growth_report_table(frame), rows);
	if (stalls)
		sheet_line(sheet, lead, stalls);
	sheet_wide_table(sheet, stall_report_table(frame), rows);
	if (losses.s[0])
		sheet_line(sheet, *lead ? lead : "! ", losses.s);
}

void memory_report_summary(struct sheet *sheet, const struct summary *summary)
{
	if (summary->memory_use.known)
		write_use(sheet, "  ", &(struct frame){ .memory_use = summary->memory_use },
			  SUMMARY_ROWS_MAX);
}

static void write_frame(struct sheet *sheet, const struct frame *whole)
{
	struct frame frame = sheet_frame(sheet, whole);

	if (!frame.memory_use.known) {
		sheet_line(
			sheet, "",
			"This frame has no growth or stalls; they are recorded only with --memory");
		return;
	}
	sheet_line(sheet, "", task_report_memory(&frame.memory).s);
	write_use(sheet, "", &frame, SIZE_MAX);
}

static void needs(struct settings *settings)
{
	settings->memory = true;
}

static const char *tell(const struct finding *finding, struct audience audience)
{
	return finding->kind == FINDING_KILL ? kill_in_words(finding->evidence, audience.arena)
					     : stall_in_words(finding->evidence, audience.arena);
}

const struct report memory_report = {
	.name = "memory", .needs = needs, .write = write_frame, .tell = tell
};
