#include "report/tasks/tasks.h"

#include "report/rings.h"
#include "report/samples.h"

#define COMMAND_LINE_WIDTH 32

struct task_rows {
	const struct task *tasks;
	const struct listing *listing;
};

static void task_row(const struct table *table, size_t index, struct cells *out)
{
	const struct task_rows *rows = table->data;
	struct task_cell cell = { .task = &rows->tasks[index],
				  .frame = table->frame,
				  .listing = rows->listing };

	for (int i = 0; i < task_column_count; i++) {
		cell.value = task_columns[i].value ? task_columns[i].value(cell.task) : NAN;
		task_columns[i].format(out, &cell);
	}
}

struct table task_table(const task_list *rows, const struct frame *frame,
			const struct listing *listing, bool screen, struct arena *arena)
{
	struct task_rows data = { .tasks = rows->v, .listing = listing };
	struct column *columns = arena_alloc(arena, (size_t)task_column_count * sizeof(*columns));
	column_set hidden = listing->unwanted;

	for (int i = 0; i < task_column_count; i++) {
		columns[i] = task_columns[i].layout;
		/* On a narrow screen the sorted column stays, and those asked for go last. */
		if (i == listing->sort)
			columns[i].drop = 0;
		else if (listing->wanted & COLUMN_BIT(i))
			columns[i].drop = MIN(columns[i].drop, 1);
		else if (task_columns[i].extra && !screen)
			hidden |= COLUMN_BIT(i);
	}
	if (listing->threads)
		columns[column_place(COLUMN_PID)].title = "TID";
	if (listing->command_line)
		columns[column_place(COLUMN_COMMAND)].width = -COMMAND_LINE_WIDTH;
	return (struct table){ .title = "Tasks",
			       .columns = columns,
			       .column_count = task_column_count,
			       .rows = rows->n,
			       .row = task_row,
			       .frame = frame,
			       .data = arena_copy(arena, &data, sizeof(data)),
			       .hidden = hidden };
}

static void write_frame(struct sheet *sheet, const struct frame *frame)
{
	task_list rows = rows_build(sheet->listing, frame, &sheet->arena);
	struct line alarm = report_alarm(frame);
	bool losing;

	sheet_table(sheet, report_cpus(frame));
	sheet_line(sheet, "", ring_report_brief(frame, &losing).s);
	if (alarm.s[0])
		sheet_line(sheet, "! ", alarm.s);
	sheet_line(sheet, "", "");
	sheet_table(sheet, task_table(&rows, frame, sheet->listing, false, &sheet->arena));
}

const struct report tasks_report = { .name = "tasks", .write = write_frame };
