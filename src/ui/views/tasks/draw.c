#include "ui/views/tasks/draw.h"

#include "report/resources/pressure.h"
#include "report/rings.h"
#include "report/samples.h"
#include "ui/views/tasks/cpu_panel.h"

#define LINES_FOR_MEMORY 9 /* below the CPUs; a shorter screen needs them for its tasks */

/* Pressure has no line of its own, so that nothing moves as it comes and goes. Swap gives way to
 * it. */
static void draw_memory(struct ui *ui, struct pen pen)
{
	struct line memory = task_report_memory(&ui->shown->frame.memory);
	struct line pressure = pressure_report_brief(&ui->frame);
	char *swap = strstr(memory.s, "  ");

	if (swap && pressure.s[0] &&
	    text_width(memory.s) + text_width(pressure.s) + 3 > pen.end - pen.x)
		*swap = 0;
	pen_printf(&pen, ROLE_PLAIN, " %s", memory.s);
	if (pressure.s[0])
		pen_printf(&pen, ROLE_NOTICE, "  %s", pressure.s);
	if (ui->load_left_out)
		pen_right(&pen, ROLE_PLAIN,
			  arena_printf(&ui->scratch, "load %.2f", ui->shown->frame.system.load[0]));
}

static void draw_rings(struct ui *ui, struct pen pen)
{
	const struct frame *frame = &ui->frame;
	bool losing;
	struct line rings = ring_report_brief(frame, &losing);

	pen_printf(&pen, losing ? ROLE_WARNING : ROLE_PLAIN, " %s", rings.s);
	pen_text(&pen, ROLE_WARNING, ui->alerts.s);
	pen_right(&pen, ROLE_PLAIN,
		  arena_printf(&ui->scratch, " ctxt/s %s  fork/s %s",
			       brief_count(frame_rate(frame, frame->system.switches)).s,
			       brief_count(frame_rate(frame, frame->system.forks)).s));
}

/* What is listed, where that is not simply every task that has run, and the way back. */
static struct line listing_in_words(const struct ui *ui)
{
	const struct listing *listing = &ui->show.listing;
	struct line filters = listing_filters_in_words(listing), line = { "" };
	struct line lacking = task_report_sleepers(listing, &ui->frame);

	if (listing->within.kind)
		say(line, "in %s%s%s; Esc goes back", group_in_words(&listing->within).s,
		    filters.s[0] ? ", " : "", filters.s);
	else if (filters.s[0])
		say(line, "listed: %s; = lists all", filters.s);
	if (!lacking.s[0] && ui_is_replay(ui) && listing_lacks_sleepers(listing, &ui->frame))
		say(lacking, "the total lacks sleepers");
	if (lacking.s[0])
		say(line, "%s%s", line.s[0] ? "; " : "", lacking.s);
	return line;
}

static void draw_words(struct ui *ui, struct box box, const struct finding *finding,
		       struct audience audience)
{
	const struct view *view = ui->tabs[finding->view];
	const char *words = report_finding(finding, audience);

	/* A verdict has its own advice, and needs the room for it. */
	if (finding->view != VIEW_COMPARE)
		words = arena_printf(&ui->scratch, "%s. %c opens %s", words, view->key,
				     view->title);
	box_paragraph(&box, finding->severity == SEVERITY_WARNING ? ROLE_WARNING : ROLE_NOTICE,
		      box.height, " ! ", words);
}

/* The gravest finding, but for that of the rings, which have a line of their own. */
static void draw_finding(struct ui *ui, struct box box)
{
	struct audience audience = { &ui->frame, !ui_is_replay(ui), &ui->scratch };
	finding_list findings = findings_of(
		(struct finding_scope){ &ui->frame, &ui->show.listing.filter, &ui->scratch });

	list_keep(finding, &findings,
		  finding->severity != SEVERITY_DETAIL && finding->view != VIEW_DROPS);

	bool is_sign = findings.n && findings.v->view == VIEW_WHY;
	/* A sign takes one line, and never the last from the warning that goes with the tick. */
	int lines = !is_sign ? box.height : box.height > 1 || ui->frame.source.name != SOURCE_TICK;

	if (findings.n)
		draw_words(ui, box_take(&box, lines), findings.v, audience);
	box_paragraph(&box, ROLE_FAINT, box.height, " ",
		      report_verdicts(&ui->frame, audience.has_keys).s);
}

/* The finding has its lines whatever it says, so that the tasks do not move as it changes. */
static void draw_remarks(struct ui *ui, struct box *box)
{
	struct line listed = listing_in_words(ui);
	int lines = box->height > 6 ? 2 : box->height > 2;
	int own = listed.s[0] && lines
			  ? 1 + (text_width(listed.s) >= box->width && box->height > 11)
			  : 0;

	draw_finding(ui, box_take(box, box->height > 10 ? lines : lines - own));
	box_paragraph(box, ROLE_NOTICE, own, " ", listed.s);
}

/* Under any filter, the first is the total. */
static entry_list rows_to_draw(struct ui *ui)
{
	const struct listing *listing = &ui->show.listing;
	entry_list rows = rows_build(listing, &ui->frame, &ui->scratch);

	if (!listing_is_narrowed(listing) || !rows.n)
		return rows;
	list_add(&ui->scratch, &rows);
	memmove(rows.v + 1, rows.v, (rows.n - 1) * sizeof(*rows.v));
	rows.v[0] = rows_total(listing, &ui->frame, &ui->scratch);
	return rows;
}

/* A process in a tree becomes a branch when it gets a child, and is the same row still. */
static bool is_row_of(const struct task_entry *row, struct subject subject, int grouping)
{
	int pid = subject.group.kind == GROUP_BRANCH ? (int)subject.group.id : subject.pid;

	if (subject_equal(subject, NO_SUBJECT))
		return false;
	return subject_equal(row->subject, subject) ||
	       (grouping == BY_TREE && pid != NONE && row->task.pid == pid);
}

static bool matches(const struct task_entry *row, const char *search)
{
	return !row->is_total &&
	       (strcasestr(entry_name(row), search) ||
		(row->task.pid != NONE &&
		 !strcmp(brief_id(row->task.tid == NONE ? row->task.pid : row->task.tid).s,
			 search)));
}

/* It goes round from the last row to the first. */
static void seek(struct tasks_state *state, struct ui *ui, const entry_list *rows)
{
	size_t start = state->seeking == SEEK_NEXT ? (size_t)state->scroll.selected + 1 : 0;

	state->seeking = SEEK_NOTHING;
	for (size_t i = 0; i < rows->n; i++) {
		if (matches(&rows->v[(start + i) % rows->n], state->search)) {
			state->scroll.selected = (int)((start + i) % rows->n);
			state->picks = true;
			return;
		}
	}
}

/* Rows change places, so the selection is found again by its task each time. */
static void find_selection(struct tasks_state *state, struct ui *ui, const entry_list *rows)
{
	const struct listing *listing = &ui->show.listing;
	bool has_total = rows->n && rows->v[0].is_total && !listing->within.kind;
	struct scroll *scroll = &state->scroll;

	scroll->selected = MAX(0, scroll->selected + has_total - state->had_total);
	state->had_total = has_total;
	if (listing->grouping != BY_THREAD) /* another view may have gone to one of its threads */
		ui->subject.tid = NONE;
	for (size_t i = 0; subject_is_tasks(ui->subject) && i < rows->n; i++)
		if (is_row_of(&rows->v[i], ui->subject, listing->grouping))
			scroll->selected = (int)i;
	if (state->seeking)
		seek(state, ui, rows);
	/* The total of a filter cannot be selected, but stays in sight above the first task. */
	if (has_total && scroll->selected <= 1) {
		scroll->selected = 1;
		scroll->top = 0;
	}
}

static void mark(struct tasks_state *state, struct ui *ui, const struct task_entry *row)
{
	state->marked = (struct marked_task){ row ? row->subject : NO_SUBJECT, .target.tid = NONE };
	if (tasks_view_follows(state, ui))
		tasks_view_pick(state, ui);
	state->picks &= !subject_is_tasks(ui->subject);
	if (!row)
		return;
	state->marked = (struct marked_task){
		.subject = row->subject,
		.target = { row->task.pid, row->living_tid, row->living_start_ns,
			    row->task.tid == NONE },
		.prio = row->task.prio,
		.threads = row->task.thread_count,
		.kthread = row->task.kthread,
		.has_branch = row->has_branch,
	};
	memcpy(state->marked.comm, row->task.comm, COMM_SIZE);
}

void tasks_view_draw(void *self, struct ui *ui, struct box box)
{
	struct listing *listing = &ui->show.listing;
	struct tasks_state *state = self;

	listing->closed = &state->closed;

	entry_list rows = rows_to_draw(ui);
	struct table table = task_table(&rows, &ui->frame, listing, true, &ui->scratch);

	cpu_panel_draw(ui, &box, MAX(2, box.height / 2));
	if (box.height >= LINES_FOR_MEMORY)
		draw_memory(ui, box_line(&box));
	draw_rings(ui, box_line(&box));
	draw_remarks(ui, &box);
	find_selection(state, ui, &rows);
	draw_table(&box, &table, &state->scroll);
	draw_sort_mark(&table, &state->scroll, listing->sort,
		       task_columns[listing->sort].rising != listing->reverse);
	if (!rows.n)
		box_paragraph(
			&box, ROLE_FAINT, 2, " ",
			listing_shown_sleepers(listing) || ui_is_replay(ui)
				? "No such task is in this frame"
				: "No such task has run lately; i lists those that sleep too");
	mark(state, ui, rows.n ? &rows.v[state->scroll.selected] : NULL);
}

bool tasks_view_has_match(struct ui *ui, const char *search)
{
	struct arena arena = { 0 };
	struct frame frame = ui->totals ? history_totals(&ui->history, &ui->shown->frame, &arena)
					: ui->shown->frame;
	entry_list rows = rows_build(&ui->show.listing, &frame, &arena);
	bool found = false;

	list_each(row, &rows)
		found |= matches(row, search);
	arena_free(&arena);
	return found;
}
