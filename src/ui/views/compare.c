#include "model/names.h"
#include "stats/verdict.h"
#include "ui/state.h"

/* Row 0 is the whole machine, and speaks for its worst CPU. */
static const struct cpu *selected_cpu(const struct ui *ui, const struct frame *frame)
{
	size_t row = (size_t)ui->cpus.selected;

	return row && row <= frame->cpus.n ? &frame->cpus.v[row - 1] : NULL;
}

static void draw_verdict(struct ui *ui, struct box box)
{
	const struct cpu *cpu = selected_cpu(ui, &ui->frame);
	bool all_agree = true;

	cpu = cpu ? cpu : verdict_worst(&ui->frame);
	list_each(each, &ui->frame.cpus) {
		all_agree &= each->verdict == VERDICT_AGREE;
		cpu = !cpu && !all_agree ? each : cpu;
	}
	if (!cpu)
		box_paragraph(&box, ROLE_PLAIN, 1, " ", report_verdicts(&ui->frame).s);
	else
		box_paragraph(&box, cpu->verdict == VERDICT_DISAGREE ? ROLE_WARNING : ROLE_PLAIN,
			      box.height, arena_printf(&ui->scratch, " cpu%d: ", cpu->cpu),
			      cpu->why ? cpu->why : "Sampling and /proc/stat agree");
}

static void draw_task(struct ui *ui, struct pen pen)
{
	task_list rows = rows_build(&ui->show.listing, &ui->frame, &ui->scratch);
	struct task task;

	if (!ui->follow || !rows_of_subject(ui->selected, &ui->frame, &task)) {
		if (!rows.n)
			return;
		task = rows.v[0];
	}
	pen_printf(&pen, ROLE_TITLE, " %s: ", task.comm);
	pen_text(&pen, ROLE_PLAIN, report_task_witnesses(&task, &ui->frame).s);
}

/* Names each witness above the first of its columns. */
static void draw_witnesses(const struct ui *ui, struct pen pen, const struct table *table)
{
	unsigned shown = table_fit(table, pen.end);
	struct line source = report_source(ui->frame.source);
	const char *labels[COLUMNS_MAX] = { [1] = source.s, [5] = "tick", [9] = "/proc/stat" };

	for (int i = 0, x = 0; i < table->column_count; i++) {
		if (labels[i]) {
			pen_fill(&pen, ROLE_PLAIN, x + 2);
			pen_text(&pen, ROLE_TITLE, labels[i]);
		}
		x += shown & 1U << i ? 1 + abs(table->columns[i].width) : 0;
	}
}

static void draw(struct ui *ui, struct box box)
{
	struct table cpus = report_compare(&ui->frame, &ui->header->header);
	struct table runs = report_runs(&ui->history);

	draw_witnesses(ui, box_line(&box), &cpus);

	struct box top = box_take(&box, MIN((int)cpus.rows + 1, MAX(3, box.height * 2 / 5)));

	draw_table(&top, &cpus, &ui->cpus);
	draw_verdict(ui, box_take(&box, 2));
	draw_task(ui, box_line(&box));

	const struct cpu *cpu = selected_cpu(ui, &ui->frame);
	int graph = MIN(box.height - MIN((int)runs.rows + 1, box.height / 2), 17);

	draw_history(box_take(&box, graph), &ui->history,
		     cpu ? (struct subject){ NONE, NONE, cpu->cpu } : NO_SUBJECT);
	draw_table(&box, &runs, NULL);
}

static bool act(struct ui *ui, enum action_id action)
{
	const struct cpu *cpu = selected_cpu(ui, &ui->shown->frame);
	int rows = screen_movement(action, &ui->cpus);

	scroll_by(&ui->cpus, rows);
	if (action == DO_ENTER && cpu)
		ui->opened = (struct subject){ NONE, NONE, cpu->cpu };
	else if (action == DO_ENTER)
		screen_note(ui, ROLE_NOTICE, "Choose a CPU with the arrows first");
	return rows || action == DO_ENTER;
}

const struct view compare_view = {
	"Compare",
	"F1 Help  s Source  t Tick  +/- Hz  a Totals  z Zero  Enter Details  q Quit  ",
	compare_terms,
	draw,
	act,
};
