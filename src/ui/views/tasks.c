/* The Tasks view: the CPUs, then the tasks, with the keys that filter and sort them. */
#include "feed/setup.h"
#include "report/rings.h"
#include "report/samples.h"
#include "report/tasks/tasks.h"
#include "stats/verdict.h"
#include "ui/view.h"
#include "ui/views/cpu_panel.h"

struct tasks_state {
	struct scroll scroll;
	struct map order; /* of the rows, last time */
};

static const struct term terms[] = {
	{ "CPU", "a bar of user, guest, kernel, softirq and ? for unseen time, each with a glyph "
		 "of its own; i marks an isolated CPU, and a CPU that is not sampled says why. "
		 "Many CPUs get short bars with their busy share, then one cell each" },
	{ "user kern", "percent of wall time, from the samples; user includes guest, and kern "
		       "includes softirq, as in vmstat" },
	{ "idle", "idle samples, and those that were due while the CPU slept" },
	{ "!", "sampling and /proc/stat disagree on that CPU; the line below says why" },
	{ "raise/s", "IPIs sent, one for each target, counted at a tracepoint" },
	{ "entry/s exit/s", "IPI handlers begun and ended there" },
	{ "rings", "our own ring buffer, and the trace buffer that is losing most" },
	{ "ctxt/s fork/s", "context switches and new tasks, from /proc/stat" },
	{ "dash in a row", "the task ran only on CPUs that are not sampled, or has exited" },
	{ 0 },
};

static struct subject subject_of(const struct task *task)
{
	return (struct subject){ task->pid, task->tid, NONE };
}

/* Empty if every task is listed. */
static struct line filters_in_words(const struct listing *listing)
{
	const struct task_filter *filter = &listing->filter;
	struct line line = { "" };

	if (listing->name[0])
		say(line, " name %s", listing->name);
	if (filter->pids.n)
		say(line, " given pids");
	if (filter->uid != NONE || filter->user[0])
		say(line, " user %s", filter->user[0] ? filter->user : brief_id(filter->uid).s);
	if (filter->cgroup)
		say(line, " cgroup %s", filter->cgroup);
	if (listing->hide_kthreads)
		say(line, " no kernel threads");
	return line;
}

static void draw_rings(struct ui *ui, struct pen pen)
{
	const struct frame *frame = &ui->frame;
	bool losing;
	struct line rings = ring_report_brief(frame, &losing);

	pen_printf(&pen, losing ? ROLE_WARNING : ROLE_PLAIN, " %s", rings.s);
	pen_text(&pen, ROLE_WARNING, ui->alerts.s);

	const char *rates = arena_printf(&ui->scratch, " ctxt/s %s  fork/s %s",
					 brief_count(frame_rate(frame, frame->system.switches)).s,
					 brief_count(frame_rate(frame, frame->system.forks)).s);
	const char *with_load =
		arena_printf(&ui->scratch, " load %.2f %s", ui->shown->frame.system.load[0], rates);

	pen_right(&pen, ROLE_PLAIN,
		  ui->load_left_out && pen.x + text_width(with_load) < pen.end ? with_load : rates);
}

/* Always the same height, so that the tasks do not move when a verdict comes or goes. */
static void draw_verdict(struct ui *ui, struct box box)
{
	const struct cpu *worst = verdict_worst(&ui->frame);
	struct line filters = filters_in_words(&ui->show.listing);
	int lines = box.height - (filters.s[0] && box.height > 1);

	if (worst && (box.height > 1 || !filters.s[0]))
		box_paragraph(&box, worst->verdict == VERDICT_DISAGREE ? ROLE_WARNING : ROLE_NOTICE,
			      lines, " ! ", report_alarm(&ui->frame).s);
	else if (box.height > 1 || !filters.s[0])
		box_paragraph(&box, ROLE_FAINT, 1, " ", report_verdicts(&ui->frame).s);
	if (filters.s[0])
		box_paragraph(&box, ROLE_NOTICE, 1, " ",
			      arena_printf(&ui->scratch, "listed:%s; = lists all", filters.s));
}

/* Rows change places, so the selection is found again by its task each time. */
static void draw(void *self, struct ui *ui, struct box box)
{
	struct tasks_state *state = self;
	const struct listing *listing = &ui->show.listing;
	task_list rows = rows_build(listing, &ui->frame, &ui->scratch);
	struct table table = task_table(&rows, &ui->frame, listing, true, &ui->scratch);

	rows_steady(&rows, listing, &state->order, &ui->scratch);
	cpu_panel_draw(ui, &box, MAX(2, box.height / 2));
	draw_rings(ui, box_line(&box));
	draw_verdict(ui, box_take(&box, box.height > 7 ? 2 : box.height > 2));
	if (!listing->threads) /* another view may have gone to one of its threads */
		ui->selected.tid = NONE;
	for (size_t i = 0; ui->follow && ui->selected.pid != NONE && i < rows.n; i++)
		if (subject_equal(subject_of(&rows.v[i]), ui->selected))
			state->scroll.selected = (int)i;
	draw_table(&box, &table, &state->scroll);
	draw_sort_mark(&table, &state->scroll, listing->sort,
		       task_columns[listing->sort].rising != listing->reverse);
	ui->selected = rows.n ? subject_of(&rows.v[state->scroll.selected]) : NO_SUBJECT;
}

static bool accept_name(void *self, struct ui *ui, const char *text, struct error *error)
{
	text_copy(ui->show.listing.name, sizeof(ui->show.listing.name), text);
	return true;
}

/*
 * The filter takes a name as it is, unless it can be had only by asking this machine for its uid.
 */
static bool accept_user(void *self, struct ui *ui, const char *text, struct error *error)
{
	struct task_filter *filter = &ui->show.listing.filter;
	bool look_up = ui->show.origin == ORIGIN_LIVE;

	if (!*text_skip_space(text)) {
		filter->uid = NONE;
		filter->user[0] = 0;
		return true;
	}
	/* A name on the screen needs no look-up that could block. */
	list_each(task, &ui->latest->frame.tasks)
		look_up &= !task->user || strcmp(task->user, text) != 0;
	return setup_filter_user(filter, text, look_up, error);
}

static void sort_by(struct tasks_state *state, struct ui *ui, int column, bool reverse)
{
	ui->show.listing.sort = column;
	ui->show.listing.reverse = reverse;
	map_clear(&state->order);
	ui_note(ui, ROLE_NOTICE, "Sorted by %s%s", task_columns[column].name,
		reverse ? ", reversed" : "");
}

static bool accept_sort(void *self, struct ui *ui, const char *text, struct error *error)
{
	int column;

	if (!column_parse(text, &column, error))
		return false;
	sort_by(self, ui, column, ui->show.listing.reverse);
	return true;
}

/* The next column that is in sight; a hidden one ends where the one before it does. */
static int neighbour(const struct scroll *scroll, int start, int step)
{
	const int *ends = scroll->column_ends;
	int column = start;

	do
		column = (column + task_column_count + step) % task_column_count;
	while (column != start && ends[column] == (column ? ends[column - 1] : 0));
	return column;
}

/* The column that a key sorts by, or NONE if it is no such key. */
static int column_for(const struct tasks_state *state, enum action_id action, int sorted)
{
	switch (action) {
	case DO_SORT_CPU:
		return column_place(COLUMN_CPU);
	case DO_SORT_PID:
		return column_place(COLUMN_PID);
	case DO_SORT_TIME:
		return column_place(COLUMN_TIME);
	case DO_SORT_LEFT:
		return neighbour(&state->scroll, sorted, -1);
	case DO_SORT_RIGHT:
		return neighbour(&state->scroll, sorted, 1);
	case DO_REVERSE:
		return sorted;
	default:
		return NONE;
	}
}

static bool act(void *self, struct ui *ui, enum action_id action)
{
	struct listing *listing = &ui->show.listing;
	struct tasks_state *state = self;
	int column = column_for(state, action, listing->sort);

	if (column != NONE) {
		sort_by(state, ui, column, listing->reverse != (action == DO_REVERSE));
		return true;
	}
	if (scroll_act(&state->scroll, action)) {
		ui->selected = NO_SUBJECT; /* until the next drawing finds who is there */
		ui->follow = action != DO_HOME;
		return true;
	}
	switch (action) {
	case DO_ENTER:
		if (ui->selected.pid == NONE)
			ui_note(ui, ROLE_NOTICE,
				"That row is no living task of ours, so it has no details");
		ui->opened = ui->selected.pid == NONE ? NO_SUBJECT : ui->selected;
		ui->follow = true;
		break;
	case DO_STACKS:
		if (ui->selected.pid == NONE)
			ui_note(ui, ROLE_NOTICE,
				"No single task is marked, so these are the stacks of all; / finds "
				"a name");
		ui->follow = true;
		return false;
	case DO_BACK:
		ui->follow = false;
		listing->name[0] = 0;
		break;
	case DO_FILTER:
		prompt_open(
			&ui->prompt,
			(struct question){ .label = "Name", .accept = accept_name, .eager = true },
			listing->name);
		break;
	case DO_USER:
		prompt_open(
			&ui->prompt,
			(struct question){ .label = "User (empty for all)", .accept = accept_user },
			NULL);
		break;
	case DO_SORT_NAME:
		prompt_open(&ui->prompt,
			    (struct question){ .label = "Sort by column",
					       .accept = accept_sort,
					       .self = state },
			    NULL);
		break;
	case DO_CLEAR:
		listing->filter = (struct task_filter){ .uid = NONE };
		listing->name[0] = 0;
		listing->hide_kthreads = false;
		break;
	case DO_THREADS:
		listing->threads = !listing->threads;
		ui->selected.tid = listing->threads ? ui->selected.pid : NONE;
		break;
	case DO_COLUMNS:
		ui->choosing = true;
		break;
	case DO_KTHREADS:
		listing->hide_kthreads = !listing->hide_kthreads;
		break;
	default:
		return false;
	}
	return true;
}

/* A click on a title sorts by it, or turns the order round. The first on a row only selects it. */
static enum action_id click(void *self, struct ui *ui, int y, int x)
{
	const struct listing *listing = &ui->show.listing;
	struct tasks_state *state = self;
	int column = scroll_title_at(&state->scroll, task_column_count, y, x);
	enum action_id action = scroll_click(&state->scroll, y, x);
	bool was_following = ui->follow;

	if (column != NONE)
		sort_by(state, ui, column, column == listing->sort && !listing->reverse);
	ui->follow |= action != DO_NOTHING;
	return action == DO_ENTER && !was_following ? DO_NOTHING : action;
}

/* The top row is marked from the start, but nobody has picked it. */
static struct subject subject(const void *self, const struct ui *ui)
{
	return ui->follow ? ui->selected : NO_SUBJECT;
}

static void forget(void *self)
{
	map_clear(&((struct tasks_state *)self)->order);
}

const struct view tasks_view = {
	.title = "Tasks",
	.keys = "F1 Help  s Source  t Tick  +/- Hz  / Filter  H Threads  Enter Details  q Quit  ",
	.more_keys = "S Stacks  f Columns  c Command line  u User  a Totals  Z Pause  ",
	.terms = terms,
	.has_task_columns = true,
	.size = sizeof(struct tasks_state),
	.forget = forget,
	.draw = draw,
	.act = act,
	.click = click,
	.subject = subject,
};
