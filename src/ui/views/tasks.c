#include "report/columns.h"
#include "stats/verdict.h"
#include "ui/state.h"

static struct subject subject_of(const struct task *task)
{
	return (struct subject){ task->pid, task->tid, NONE };
}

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
	if (ui->ipi.hit_count)
		pen_printf(&pen, ROLE_WARNING, "   %s IPIs hit isolated CPUs (3)",
			   brief_count(real(ui->ipi.hit_count)).s);
	pen_right(&pen, ROLE_PLAIN,
		  arena_printf(&ui->scratch, " ctxt/s %s  fork/s %s",
			       brief_count(frame_rate(frame, frame->system.switches)).s,
			       brief_count(frame_rate(frame, frame->system.forks)).s));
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

static void draw(struct ui *ui, struct box box)
{
	const struct listing *listing = &ui->show.listing;
	task_list rows = rows_build(listing, &ui->frame, &ui->scratch);
	struct table table = task_table(&rows, &ui->frame, listing, true, &ui->scratch);
	bool counts_up = listing->sort < SORT_CPU || listing->sort > SORT_TIME;

	rows_steady(&rows, listing, &ui->order, &ui->scratch);
	cpu_panel_draw(ui, &box, MAX(2, box.height / 2));
	draw_rings(ui, box_line(&box));
	draw_verdict(ui, box_take(&box, box.height > 7 ? 2 : box.height > 2));
	for (size_t i = 0; ui->follow && ui->selected.pid != NONE && i < rows.n; i++)
		if (subject_equal(subject_of(&rows.v[i]), ui->selected))
			ui->tasks.selected = (int)i;
	draw_table(&box, &table, &ui->tasks);
	draw_sort_mark(&table, &ui->tasks, listing->sort, counts_up != listing->reverse);
	ui->selected = rows.n ? subject_of(&rows.v[ui->tasks.selected]) : NO_SUBJECT;
}

static bool accept_name(struct ui *ui, const char *text, struct error *error)
{
	text_copy(ui->show.listing.name, sizeof(ui->show.listing.name), text);
	return true;
}

static bool accept_user(struct ui *ui, const char *text, struct error *error)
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
	return filter_set_user(filter, text, look_up, error);
}

static void tell_order(struct ui *ui)
{
	map_clear(&ui->order);
	screen_note(ui, ROLE_NOTICE, "Sorted by %s%s", column_names[ui->show.listing.sort],
		    ui->show.listing.reverse ? ", reversed" : "");
}

void tasks_sort_by(struct ui *ui, int column)
{
	struct listing *listing = &ui->show.listing;

	listing->reverse = column == listing->sort && !listing->reverse;
	listing->sort = column;
	tell_order(ui);
}

static bool accept_sort(struct ui *ui, const char *text, struct error *error)
{
	if (!task_table_parse_column(text, &ui->show.listing.sort, error))
		return false;
	tell_order(ui);
	return true;
}

/* Among the columns that are in sight. */
static int neighbour(const struct ui *ui, int step)
{
	const int *ends = ui->tasks.column_ends;
	int column = ui->show.listing.sort;

	do
		column = (column + SORT_COUNT + step) % SORT_COUNT;
	while (column != ui->show.listing.sort && ends[column] == (column ? ends[column - 1] : 0));
	return column;
}

static bool sort(struct ui *ui, enum action_id action)
{
	struct listing *listing = &ui->show.listing;

	if (action == DO_SORT_CPU || action == DO_SORT_PID || action == DO_SORT_TIME)
		listing->sort = action == DO_SORT_CPU	? SORT_CPU
				: action == DO_SORT_PID ? SORT_PID
							: SORT_TIME;
	else if (action == DO_SORT_LEFT || action == DO_SORT_RIGHT)
		listing->sort = neighbour(ui, action == DO_SORT_LEFT ? -1 : 1);
	else if (action == DO_REVERSE)
		listing->reverse = !listing->reverse;
	else
		return false;
	tell_order(ui);
	return true;
}

static bool act(struct ui *ui, enum action_id action)
{
	struct listing *listing = &ui->show.listing;
	int rows = screen_movement(action, &ui->tasks);

	if (rows) {
		scroll_by(&ui->tasks, rows);
		ui->selected = NO_SUBJECT; /* until the next drawing finds who is there */
		ui->follow = action != DO_HOME;
		return true;
	}
	switch (action) {
	case DO_ENTER:
		if (ui->selected.pid == NONE)
			screen_note(ui, ROLE_NOTICE,
				    "That row is no living task of ours, so it has no details");
		ui->opened = ui->selected.pid == NONE ? NO_SUBJECT : ui->selected;
		ui->follow = true;
		break;
	case DO_BACK:
		ui->follow = false;
		listing->name[0] = 0;
		break;
	case DO_FILTER:
		prompt_open(ui, "Name", listing->name, accept_name);
		ui->prompt.eager = true;
		break;
	case DO_USER:
		prompt_open(ui, "User (empty for all)", NULL, accept_user);
		break;
	case DO_SORT_NAME:
		prompt_open(ui, "Sort by column", NULL, accept_sort);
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
		return sort(ui, action);
	}
	return true;
}

const struct view tasks_view = {
	"Tasks",
	"F1 Help  s Source  t Tick  +/- Hz  / Filter  H Threads  Enter Details  q Quit  ",
	tasks_terms,
	draw,
	act,
};
