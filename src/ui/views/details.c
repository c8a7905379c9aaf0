/* The details of one task, group or CPU, opened on top of a tab: its graph and its hottest
 * functions. */
#include "base/cpuset.h"
#include "model/names.h"
#include "report/samples.h"
#include "report/tasks/tasks.h"
#include "stats/shares.h"
#include "ui/view.h"
#include "ui/widgets/graph.h"

#define DETAIL_FRAMES 2 /* a recorded one stays so long, if no other follows */

struct details_state {
	struct message *detail; /* the latest, or NULL */
	int age;		/* in frames */
	struct scroll scroll;
};

static const struct term terms[] = {
	{ "classes", "percent of one CPU, by what the samples interrupted; irq is the part of "
		     "kernel that is in hard interrupts, which is timed and not sampled" },
	{ "compare",
	  "the scheduler's exact run time, the samples, and the tick's utime and stime" },
	{ "SAMPLES", "since these details were opened: functions are gathered only then" },
	{ "% ±", "the share of the time that those samples stand for, and half its 95% interval" },
	{ "MODE FILE FUNCTION",
	  "from kallsyms, ELF symbols or a JIT's map; a function with no name is FILE+0xSTART" },
	{ 0 },
};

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
		text_append(text, sizeof(text), "%s %s%%  ", class_names[i],
			    brief_percent(shares->known ? shares->pct[i] : NAN).s);
	if (!isnan(margin))
		text_append(text, sizeof(text), "±%s  ", brief_percent(margin).s);
	if (shares->known && shares->irq > 0)
		text_append(text, sizeof(text), "(irq %s%%)", brief_percent(shares->irq).s);
	return arena_strdup(&ui->scratch, text);
}

static const char *memory_in_words(struct ui *ui, const struct task *task)
{
	return arena_printf(&ui->scratch,
			    "%s resident; from and to storage, %s/s read and %s/s written",
			    brief_bytes(real(task->rss_bytes)).s,
			    brief_bytes(frame_rate(&ui->frame, task->read_bytes)).s,
			    brief_bytes(frame_rate(&ui->frame, task->write_bytes)).s);
}

/* `detail` is NULL until the feed has sent one. */
static void draw_task(struct ui *ui, struct box *box, const struct detail *detail)
{
	struct arena *arena = &ui->scratch;
	struct cpuset cpus = { 0 };
	struct task task;
	char list[200];

	if (!subject_sum(ui->subject, &ui->frame, &task)) {
		field(box, "task",
		      arena_printf(arena,
				   ui_is_replay(ui) ? "%d is not in this frame" : "%d has exited",
				   ui->subject.pid));
		field(box, "command", detail ? detail->cmdline : NULL);
		return;
	}
	list_each(thread, &ui->frame.tasks)
		if (subject_has_task(ui->subject, thread))
			list_each(cpu, &thread->cpus)
				cpuset_add(&cpus, *cpu);
	field(box, "task",
	      arena_printf(arena, "%s  pid %d%s%s  user %s  threads %s  CPUs %s", task.comm,
			   ui->subject.pid, ui->subject.tid == NONE ? "" : "  tid ",
			   ui->subject.tid == NONE ? "" : brief_id(ui->subject.tid).s,
			   task.user ? task.user : brief_id(task.uid).s,
			   detail && detail->threads != NONE ? brief_id(detail->threads).s : "-",
			   cpuset_count(&cpus) ? cpuset_format(&cpus, list, sizeof(list)) : "-"));
	box_paragraph(box, ROLE_PLAIN, 2, " command ",
		      detail && detail->cmdline ? detail->cmdline
		      : task.cmdline		? task.cmdline
						: "-");
	field(box, "cgroup", task.cgroup);
	field(box, "classes", classes_in_words(ui, &task.pct, NAN));
	box_paragraph(box, ROLE_PLAIN, 2, " compare ", report_task_witnesses(&task, &ui->frame).s);
	field(box, "memory", memory_in_words(ui, &task));
}

static void draw_group(struct ui *ui, struct box *box)
{
	struct listing listing = ui->show.listing;

	listing.within = ui->subject.group;

	struct task_entry total = rows_total(&listing, &ui->frame, &ui->scratch);
	struct line left_out = ui_members_left_out(ui, &listing.within);

	field(box, "group",
	      arena_printf(&ui->scratch, "%s: %llu process%s, %llu exited",
			   group_in_words(&listing.within).s, (unsigned long long)total.processes,
			   total.processes == 1 ? "" : "es",
			   (unsigned long long)total.ended_processes));
	if (!total.has_tasks)
		return;
	field(box, "classes", classes_in_words(ui, &total.task.pct, NAN));
	box_paragraph(box, ROLE_PLAIN, 2, " compare ",
		      report_task_witnesses(&total.task, &ui->frame).s);
	field(box, "memory", memory_in_words(ui, &total.task));
	if (left_out.s[0])
		box_paragraph(
			box, ROLE_NOTICE, 2, " ",
			arena_printf(&ui->scratch, "The functions are of its tasks%s", left_out.s));
}

/* The tasks are those of the last frame, since totals do not say where a task ran. */
static void draw_cpu(struct ui *ui, struct box *box)
{
	const struct cpu *cpu = frame_cpu(&ui->frame, ui->subject.cpu);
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
		      cpu->why ? report_why(cpu, !ui_is_replay(ui)).s
			       : name_in(verdict_names, cpu->verdict));
}

static void function_row(const struct table *table, size_t index, struct cells *out)
{
	const struct detail *detail = table->data;
	const struct hot_function *function = &detail->functions.v[index];
	uint64_t listed = functions_weight(&detail->functions, 0, 0).count;
	struct weight own = function->weight;
	struct weight all =
		functions_weight(&detail->functions, detail->samples - MIN(listed, detail->samples),
				 detail->rest_ns);

	cell_add(out, "%llu", (unsigned long long)own.count);
	cell_share(out, weight_percent(own, all), weight_samples(own) < FEW_SAMPLES);
	cell_percent(out, weight_margin(own, all));
	cell_tone(out, TONE_FAINT);
	cell_text(out, function->kernel ? "kernel" : "user");
	cell_text(out, function->kernel ? "" : function->file);
	cell_text(out, function->name);
}

static void draw(void *self, struct ui *ui, struct box box)
{
	static const struct column columns[] = { { "SAMPLES", 8, 0 }, { "%", 5, 0 },
						 { "±", 4, 1 },	      { "MODE", -6, 2 },
						 { "FILE", -16, 3 },  { "FUNCTION", -20, 0 } };
	struct details_state *state = self;
	const struct detail *detail =
		state->detail && subject_equal(state->detail->detail.subject, ui->subject)
			? &state->detail->detail
			: NULL;
	struct table functions = TABLE("Functions", columns, detail ? detail->functions.n : 0,
				       function_row, NULL, detail);

	if (ui->subject.group.kind)
		draw_group(ui, &box);
	else if (ui->subject.cpu == NONE)
		draw_task(ui, &box, detail);
	else
		draw_cpu(ui, &box);
	draw_history(box_take(&box, box.height > 24   ? 9
				    : box.height > 12 ? 5
						      : 3),
		     &ui->history, ui->subject);
	draw_table(&box, &functions, &state->scroll);
	if (!functions.rows)
		box_paragraph(&box, ROLE_FAINT, 2, " ",
			      ui_is_replay(ui) && !detail
				      ? "Functions are recorded only while these details are open, "
					"and here they were not"
				      : "No samples since these details were opened");
}

static void open_view(void *self)
{
	((struct details_state *)self)->scroll.selected = NONE;
}

static void forget(void *self)
{
	message_keep(&((struct details_state *)self)->detail, NULL);
}

/* A recording may have details of anything, which the user may open at any time. */
static void take(void *self, const struct ui *ui, struct message *message)
{
	struct details_state *state = self;

	if (message->type == MSG_FRAME && ui_is_replay(ui) && ++state->age > DETAIL_FRAMES)
		forget(state);
	if (message->type != MSG_DETAIL ||
	    (!ui_is_replay(ui) &&
	     !(ui->details && subject_equal(message->detail.subject, ui->subject))))
		return;
	if (!ui->paused || !state->detail)
		message_keep(&state->detail, message);
	state->age = 0;
}

/* The live feed starts counting afresh each time that details are opened. */
static void show(void *self, struct ui *ui, bool in_sight)
{
	struct details_state *state = self;

	state->scroll.top = 0;
	if (!ui_is_replay(ui))
		forget(state);
}

static bool act(void *self, struct ui *ui, enum action_id action)
{
	struct details_state *state = self;

	if (action != DO_BACK && action != DO_ENTER)
		return scroll_act(&state->scroll, action);
	ui->details = false;
	show(state, ui, false);
	return true;
}

static const struct binding keys[] = {
	{ DO_BACK, { ESC_KEY, '\r' }, "close these details", "Back" },
	{ 0 },
};

const struct view details_view = {
	.title = "Details",
	.keys = keys,
	.bar = ACTIONS(DO_BACK, DO_STACKS, DO_SOURCE, DO_TICK, DO_FASTER, DO_SLOWER,
		       PLAYING_ACTIONS, DO_TOTALS),
	.terms = terms,
	.size = sizeof(struct details_state),
	.open = open_view,
	.take = take,
	.forget = forget,
	.show = show,
	.draw = draw,
	.act = act,
};
