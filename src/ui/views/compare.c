/*
 * The Compare view: the samples beside the tick, /proc/stat and run time. Its state is its scroll.
 */
#include "report/samples.h"
#include "report/status.h"
#include "report/tasks/rows.h"
#include "stats/verdict.h"
#include "ui/view.h"
#include "ui/widgets/graph.h"

static const struct term terms[] = {
	{ "CPU", "three witnesses of the same interval; all is the mean of the sampled CPUs" },
	{ "user kern idle", "percent of wall time, by the running source" },
	{ "±", "half the 95% interval, in points: chance alone, not bias" },
	{ "t.usr t.krn t.idl", "the same, as counted at each scheduler tick" },
	{ "us sy id wa st",
	  "/proc/stat in vmstat's columns. It comes from the tick, so those two are one witness" },
	{ "run", "the scheduler's exact busy time, from each context switch" },
	{ "verdict",
	  "on the last 5 to 10 s; disagree takes over 5 points and over 5 standard errors" },
	{ "ran", "of the task selected in Tasks: its exact run time, beside its samples and what "
		 "the tick has charged it, which is utime and stime" },
	{ "graph", "one column a frame; | marks a switch to the source and rate named there" },
	{ "source seconds", "the totals of each source and rate, the latest first" },
	{ "samples/s", "that each CPU gave. Idle CPUs give fewer, and jitter varies its rate; "
		       "neither is a loss" },
	{ 0 },
};

/* Row 0 is the whole machine, and speaks for its worst CPU. */
static const struct cpu *selected_cpu(const struct scroll *scroll, const struct frame *frame)
{
	size_t row = (size_t)scroll->selected;

	return row && row <= frame->cpus.n ? &frame->cpus.v[row - 1] : NULL;
}

/* Unless a CPU is selected or stands out, it speaks of them all. */
static void draw_verdict(const struct scroll *scroll, struct ui *ui, struct box box)
{
	const struct cpu *cpu = selected_cpu(scroll, &ui->frame);
	bool with_keys = !ui_is_replay(ui), any_agrees = false;

	cpu = cpu ? cpu : verdict_worst(&ui->frame);
	list_each(each, &ui->frame.cpus)
		any_agrees |= each->verdict == VERDICT_AGREE;
	list_each(each, &ui->frame.cpus)
		cpu = !cpu && any_agrees && each->verdict != VERDICT_AGREE ? each : cpu;
	if (!cpu)
		box_paragraph(&box, ROLE_PLAIN, box.height, " ",
			      report_verdicts(&ui->frame, with_keys).s);
	else
		box_paragraph(&box, cpu->verdict == VERDICT_DISAGREE ? ROLE_WARNING : ROLE_PLAIN,
			      box.height, arena_printf(&ui->scratch, " cpu%d: ", cpu->cpu),
			      cpu->why ? report_why(cpu, with_keys).s
				       : "Sampling and /proc/stat agree");
}

/* The task that is selected in Tasks, or else the first one there. */
static void draw_task(struct ui *ui, struct box box)
{
	struct task task;

	if (!subject_is_tasks(ui->subject) || !subject_sum(ui->subject, &ui->frame, &task)) {
		entry_list rows = rows_build(&ui->show.listing, &ui->frame, &ui->scratch);

		if (!rows.n)
			return;
		task = rows.v[0].task;
		if (rows.v[0].label)
			text_copy(task.comm, COMM_SIZE, rows.v[0].label);
	}
	box_paragraph(&box, ROLE_PLAIN, box.height, arena_printf(&ui->scratch, " %s: ", task.comm),
		      report_task_witnesses(&task, &ui->frame).s);
}

/* Names each witness above the first of its columns. */
static void draw_witnesses(const struct ui *ui, struct pen pen, const struct table *table)
{
	column_set shown = table_fit(table, pen.end);
	struct line source = report_rates(&ui->frame, ui->frame.source);
	const char *labels[COLUMNS_MAX] = { [COMPARE_SAMPLES] = source.s,
					    [COMPARE_TICK] = "tick",
					    [COMPARE_PROC_STAT] = "/proc/stat" };

	for (int i = 0, x = 0; i < table->column_count; i++) {
		if (labels[i]) {
			pen_fill(&pen, ROLE_PLAIN, x + 2);
			pen_text(&pen, ROLE_TITLE, labels[i]);
		}
		x += shown & COLUMN_BIT(i) ? 1 + abs(table->columns[i].width) : 0;
	}
}

static void draw(void *self, struct ui *ui, struct box box)
{
	struct scroll *scroll = self;
	struct table cpus = report_compare(&ui->frame, &ui->header->header);
	struct table runs = report_runs(&ui->history);

	draw_witnesses(ui, box_line(&box), &cpus);

	struct box top = box_take(&box, MIN((int)cpus.rows + 1, MAX(3, box.height * 2 / 5)));

	draw_table(&top, &cpus, scroll);
	draw_verdict(scroll, ui, box_take(&box, 2));
	draw_task(ui, box_take(&box, box.width < 110 && box.height > 8 ? 2 : 1));

	const struct cpu *cpu = selected_cpu(scroll, &ui->frame);
	int graph = MIN(box.height - MIN((int)runs.rows + 1, box.height / 2), 17);

	draw_history(box_take(&box, graph), &ui->history,
		     cpu ? (struct subject){ NONE, NONE, cpu->cpu } : NO_SUBJECT);
	draw_table(&box, &runs, NULL);
}

static bool act(void *self, struct ui *ui, enum action_id action)
{
	const struct cpu *cpu = selected_cpu(self, &ui->shown->frame);

	if (action != DO_ENTER)
		return scroll_act(self, action);
	if (cpu)
		ui_open_details(ui, (struct subject){ NONE, NONE, cpu->cpu });
	else
		ui_note(ui, ROLE_NOTICE, "Choose a CPU with the arrows first");
	return true;
}

static enum action_id click(void *self, struct ui *ui, int y, int x)
{
	return scroll_click(self, y, x);
}

/* Until then the selected task keeps its line below the CPUs. */
static void leave(void *self, struct ui *ui)
{
	const struct cpu *cpu = ui->shown ? selected_cpu(self, &ui->shown->frame) : NULL;

	if (cpu)
		ui->subject = (struct subject){ NONE, NONE, cpu->cpu };
	else if (ui->subject.cpu != NONE)
		ui->subject = NO_SUBJECT;
}

static const struct binding keys[] = {
	{ DO_ENTER, { ENTER_KEYS }, "details of the selected CPU", "Details" },
	{ 0 },
};

const struct view compare_view = {
	.title = "Compare",
	.key = '2',
	.question = "Is vmstat right?",
	.keys = keys,
	.bar = ACTIONS(DO_SOURCE, DO_TICK, DO_FASTER, DO_SLOWER, PLAYING_ACTIONS, DO_ENTER,
		       DO_TOTALS, DO_ZERO, DO_STACKS),
	.terms = terms,
	.size = sizeof(struct scroll),
	.draw = draw,
	.act = act,
	.click = click,
	.leave = leave,
};
