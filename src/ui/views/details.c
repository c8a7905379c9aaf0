#include "base/cpuset.h"
#include "model/names.h"
#include "stats/shares.h"
#include "ui/state.h"

static void field(struct box *box, const char *name, const char *value)
{
	struct pen pen = box_line(box);

	pen_printf(&pen, ROLE_FAINT, " %-8s", name);
	pen_text(&pen, ROLE_PLAIN, value ? value : "-");
}

static const char *classes_in_words(struct ui *ui, const struct shares *shares, double margin)
{
	char text[160] = "";

	for (int i = 0; i < CLASS_IDLE; i++)
		text_append(text, sizeof(text), "%s %s  ", class_names[i],
			    brief_percent(shares->known ? shares->pct[i] : NAN).s);
	return arena_printf(&ui->scratch, "%s±%s", text, brief_percent(margin).s);
}

static void draw_task(struct ui *ui, struct box *box, const struct detail *detail)
{
	struct arena *arena = &ui->scratch;
	struct cpuset cpus = { 0 };
	struct task task;
	char list[200];

	if (!rows_of_subject(ui->opened, &ui->frame, &task)) {
		field(box, "task",
		      arena_printf(arena,
				   ui->show.origin == ORIGIN_REPLAY ? "%d is not in this frame"
								    : "%d has exited",
				   ui->opened.pid));
		field(box, "command", detail ? detail->cmdline : NULL);
		return;
	}
	list_each(thread, &ui->frame.tasks)
		if (subject_has_task(ui->opened, thread))
			list_each(cpu, &thread->cpus)
				cpuset_add(&cpus, *cpu);
	field(box, "task",
	      arena_printf(arena, "%s  pid %d%s%s  user %s  threads %s  CPUs %s", task.comm,
			   ui->opened.pid, ui->opened.tid == NONE ? "" : "  tid ",
			   ui->opened.tid == NONE ? "" : brief_id(ui->opened.tid).s,
			   task.user ? task.user : brief_id(task.uid).s,
			   detail && detail->threads != NONE ? brief_id(detail->threads).s : "-",
			   cpuset_count(&cpus) ? cpuset_format(&cpus, list, sizeof(list)) : "-"));
	box_paragraph(box, ROLE_PLAIN, 2, " command ",
		      detail && detail->cmdline ? detail->cmdline
		      : task.cmdline		? task.cmdline
						: "-");
	field(box, "cgroup", task.cgroup);
	field(box, "classes", classes_in_words(ui, &task.pct, task.margin));
	field(box, "compare", report_task_witnesses(&task, &ui->frame).s);
}

static void draw_cpu(struct ui *ui, struct box *box)
{
	const struct cpu *cpu = frame_cpu(&ui->frame, ui->opened.cpu);
	char tasks[CELL_SIZE] = "";

	if (!cpu)
		return;
	field(box, "cpu",
	      arena_printf(&ui->scratch, "%d  missed %s  unseen %s  %s", cpu->cpu,
			   brief_count(real(cpu->missed)).s,
			   brief_percent(cpu->pct.known ? cpu->pct.unseen : NAN).s,
			   unsampled_in_words(cpu->unsampled)));
	field(box, "classes", classes_in_words(ui, &cpu->pct, cpu->margin));
	list_each(task, &ui->shown->frame.tasks)
		list_each(number, &task->cpus)
			if (*number == cpu->cpu && counts_total(&task->samples))
				text_append(tasks, sizeof(tasks), "%s  ", task->comm);
	field(box, "tasks", tasks);
	box_paragraph(box, ROLE_PLAIN, 2, " verdict ",
		      cpu->why ? cpu->why : name_in(verdict_names, cpu->verdict));
}

static void function_row(const struct table *table, size_t index, struct cells *out)
{
	const struct detail *detail = table->data;
	const struct hot_function *function = &detail->functions.v[index];
	double share = real(function->samples) / real(detail->samples);
	double margin = wilson_margin(share, real(detail->samples));

	cell_add(out, "%llu", (unsigned long long)function->samples);
	cell_share(out, 100 * share, margin);
	cell_percent(out, margin);
	cell_tone(out, TONE_FAINT);
	cell_text(out, function->kernel ? "kernel" : "user");
	cell_text(out, function->kernel ? "" : function->file);
	cell_text(out, function->name);
}

static void draw(struct ui *ui, struct box box)
{
	static const struct column columns[] = { { "SAMPLES", 8, 0 }, { "%", 5, 0 },
						 { "±", 4, 1 },	      { "MODE", -6, 2 },
						 { "FILE", -16, 3 },  { "FUNCTION", -20, 0 } };
	const struct detail *detail =
		ui->detail && subject_equal(ui->detail->detail.subject, ui->opened)
			? &ui->detail->detail
			: NULL;
	struct table functions = TABLE("Functions", columns, detail ? detail->functions.n : 0,
				       function_row, NULL, detail);

	if (ui->opened.cpu == NONE)
		draw_task(ui, &box, detail);
	else
		draw_cpu(ui, &box);
	draw_history(box_take(&box, box.height > 24   ? 9
				    : box.height > 12 ? 5
						      : 3),
		     &ui->history, ui->opened);
	draw_table(&box, &functions, &ui->lower);
	if (!functions.rows)
		box_paragraph(&box, ROLE_FAINT, 1, " ",
			      ui->show.origin == ORIGIN_REPLAY && !detail
				      ? "Functions are recorded only while these details are open, "
					"and here they were not"
				      : "No samples since these details were opened");
}

static bool act(struct ui *ui, enum action_id action)
{
	int rows = screen_movement(action, &ui->lower);

	scroll_by(&ui->lower, rows);
	if (action == DO_BACK || action == DO_ENTER) {
		ui->opened = NO_SUBJECT;
		ui->lower.top = 0;
	}
	return rows || action == DO_BACK || action == DO_ENTER;
}

const struct view detail_view = {
	"Details",    "F1 Help  Esc Back  s Source  t Tick  +/- Hz  a Totals  q Quit  ",
	detail_terms, draw,
	act,
};
