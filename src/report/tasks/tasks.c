#include "report/tasks/tasks.h"

#include <assert.h>

#include "feed/settings.h"
#include "report/rings.h"
#include "report/samples.h"
#include "stats/verdict.h"

#define COMMAND_LINE_WIDTH 32
#define PATH_WIDTH 26 /* of a cgroup, or of a name in a tree */

/* The title of the last column. */
static const char *const name_titles[GROUPINGS] = {
	[BY_PROCESS] = " COMMAND",    [BY_THREAD] = " COMMAND", [BY_NAME] = " PROGRAM",
	[BY_USER] = " USER",	      [BY_CGROUP] = " CGROUP",	[BY_TREE] = " COMMAND",
	[BY_CGROUP_TREE] = " CGROUP",
};

struct task_rows {
	const struct task_entry *entries;
	bool on_screen;
};

/* The margin stands behind the two shares that it is of. Scripts that read -b have it before. */
static int column_at(int place, bool screen)
{
	int margin = column_place(COLUMN_MARGIN);

	assert(margin >= 2);
	if (screen || place < margin - 2 || place > margin)
		return place;
	return place == margin - 2 ? margin : place - 1;
}

static void task_row(const struct table *table, size_t index, struct cells *out)
{
	const struct task_rows *rows = table->data;
	struct task_cell cell = { .entry = &rows->entries[index],
				  .frame = table->frame,
				  .on_screen = rows->on_screen };

	for (int i = 0; i < task_column_count; i++) {
		const struct task_column *column = &task_columns[column_at(i, rows->on_screen)];

		if (table->hidden & COLUMN_BIT(i)) {
			cell_skip(out);
			continue;
		}
		cell.value = column->value ? column->value(cell.entry) : NAN;
		column->format(out, &cell);
		if (cell.entry->is_total)
			cell_tone(out, TONE_TOTAL);
	}
}

static void fit_names(struct column *names, const struct listing *listing)
{
	int grouping = listing->grouping;

	names->title = name_titles[grouping];
	names->keeps_end = grouping == BY_CGROUP;
	if (listing->command_line && (grouping <= BY_THREAD || grouping == BY_TREE))
		names->width = -COMMAND_LINE_WIDTH;
	else if (grouping == BY_CGROUP || grouping_is_tree(grouping))
		names->width = -PATH_WIDTH;
}

struct table task_table(const entry_list *rows, const struct frame *frame,
			const struct listing *listing, bool screen, struct arena *arena)
{
	struct column *columns = arena_alloc(arena, (size_t)task_column_count * sizeof(*columns));
	column_set hidden = 0;
	unsigned grouping = 1U << listing->grouping;

	for (int i = 0; i < task_column_count; i++) {
		int which = column_at(i, screen);
		const struct task_column *column = &task_columns[which];

		columns[i] = screen && column->on_screen.title ? column->on_screen : column->layout;
		if (listing->unwanted & COLUMN_BIT(which))
			hidden |= COLUMN_BIT(i);
		if (screen && column->screen_width)
			columns[i].width = column->screen_width;
		/* On a narrow screen the sorted column stays, and those asked for go last. */
		if (which == listing->sort)
			columns[i].drop = 0;
		else if (listing->wanted & COLUMN_BIT(which))
			columns[i].drop = MIN(columns[i].drop, 1);
		else if (column->needed_in & grouping)
			columns[i].drop = MIN(columns[i].drop, 4);
		else if (column->useless_in & grouping || (column->extra && !screen) ||
			 (column->needs && !*setting_switch(&frame->settings, column->needs)))
			hidden |= COLUMN_BIT(i);
	}
	if (listing->grouping == BY_THREAD)
		columns[column_place(COLUMN_PID)].title = "TID";
	fit_names(&columns[column_place(COLUMN_COMMAND)], listing);
	return (struct table){ .title = "Tasks",
			       .columns = columns,
			       .column_count = task_column_count,
			       .rows = rows->n,
			       .row = task_row,
			       .frame = frame,
			       .data = arena_copy(arena, &(struct task_rows){ rows->v, screen },
						  sizeof(struct task_rows)),
			       .hidden = hidden };
}

struct line task_report_memory(const struct memory *memory)
{
	double total = real(memory->total), swap = real(memory->swap_total);
	struct line line = { "" };

	if (!memory->known)
		return (struct line){ "memory was not measured" };
	say(line, "memory %s used of %s", brief_bytes(total - real(memory->available)).s,
	    brief_bytes(total).s);
	if (swap == 0)
		say(line, "  no swap");
	else
		say(line, "  swap %s used of %s", brief_bytes(swap - real(memory->swap_free)).s,
		    brief_bytes(swap).s);
	return line;
}

struct line group_in_words(const struct task_group *group)
{
	struct line line = { "" };

	if (group->kind == GROUP_BRANCH)
		say(line, "%s (%d) and below", group->name, (int)group->id);
	else
		say(line, "%s %s%s",
		    group->kind == GROUP_NAME	? "program"
		    : group->kind == GROUP_USER ? "user"
						: "cgroup",
		    group->name, group->kind == GROUP_CGROUP_BRANCH ? " and below" : "");
	return line;
}

struct line task_report_sleepers(const struct listing *listing, const struct frame *frame)
{
	int wanted = listing->grouping > BY_THREAD ? listing_sleepers(listing)
						   : listing_shown_sleepers(listing);
	struct line line = { "" };

	if (listing->filter.children && frame->children_guessed)
		say(line, "it was recorded without --children, so those below a sleeping parent "
			  "are missing");
	else if (wanted > frame->settings.sleepers)
		say(line, "this frame lacks the %s that sleep",
		    frame->settings.sleepers ? "threads" : "tasks");
	else if (wanted && frame->sleepers_rest)
		say(line, "%llu sleeping tasks have no row",
		    (unsigned long long)frame->sleepers_rest);
	return line;
}

/* A sentence and no row, so that a script that adds up a column does not count it too. */
static void write_total(struct sheet *sheet, const struct frame *frame)
{
	struct task_entry total = rows_total(sheet->listing, frame, &sheet->arena);
	struct run_split split = entry_split(&total);
	const char *mark = split.is_rough ? "~" : "";

	if (!total.has_tasks)
		return;
	sheet_line(sheet, "",
		   arena_printf(&sheet->arena,
				"total of %llu%s: CPU %s%%, user %s%s%%, kern %s%s%% ±%s, RES %s",
				(unsigned long long)total.processes,
				listing_lacks_sleepers(sheet->listing, frame) ? " that ran" : "",
				brief_percent(total.cpu_pct).s, mark, brief_percent(split.user).s,
				mark, brief_percent(split.kernel).s, brief_percent(split.margin).s,
				brief_bytes(real(total.task.rss_bytes)).s));
}

static void write_frame(struct sheet *sheet, const struct frame *frame)
{
	const struct listing *listing = sheet->listing;
	entry_list rows = rows_build(listing, frame, &sheet->arena);
	struct table table = task_table(&rows, frame, listing, false, &sheet->arena);
	struct line alarm = report_alarm(verdict_worst(frame), false),
		    sleepers = task_report_sleepers(listing, frame);
	bool losing, shows_memory = false;

	for (int i = 0; i < task_column_count; i++)
		shows_memory |= task_columns[i].of_memory && !(table.hidden & COLUMN_BIT(i));
	sheet_table(sheet, report_cpus(frame));
	sheet_line(sheet, "", ring_report_brief(frame, &losing).s);
	if (shows_memory)
		sheet_line(sheet, "", task_report_memory(&frame->memory).s);
	if (alarm.s[0])
		sheet_line(sheet, "! ", alarm.s);
	if (sleepers.s[0])
		sheet_line(sheet, "note: ", sleepers.s);
	if (listing_is_narrowed(listing))
		write_total(sheet, frame);
	sheet_line(sheet, "", "");
	sheet_table(sheet, table);
}

const struct report tasks_report = { .name = "tasks", .write = write_frame };
