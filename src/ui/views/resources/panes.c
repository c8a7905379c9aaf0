#include "ui/views/resources/panes.h"

#include "model/resources/scope.h"
#include "report/tasks/tasks.h"

void panes_take(struct panes *panes, const struct frame *part)
{
	frame_merge(&panes->totals, part);
	frame_sum_thin(&panes->totals, &(struct thinning){ .latest = part });
}

struct frame panes_whole_frame(const struct panes *panes, struct ui *ui)
{
	struct frame frame = ui->shown->frame;

	if (!ui->totals || !panes->totals.has_parts)
		return frame;

	struct frame totals = frame_sum_result(&panes->totals, &frame, &ui->scratch);

	totals.tasks = frame.tasks; /* which say who passes a filter */
	totals.memory = frame.memory;
	return totals;
}

struct frame panes_narrow(const struct panes *panes, struct ui *ui, const struct frame *whole)
{
	struct subject subject = subject_is_tasks(ui->subject) ? ui->subject : NO_SUBJECT;
	struct members members =
		subject.group.kind ? ui_members(ui, &subject.group) : (struct members){ 0 };
	struct frame frame = *whole;

	scope_narrow(&(struct process_scope){ subject, &ui->show.listing.filter, panes->text,
					      subject.group.kind ? &members : NULL },
		     &frame, &ui->scratch);
	members_free(&members);
	return frame;
}

void panes_draw_scope(const struct panes *panes, struct ui *ui, struct box *box)
{
	struct listing listing = { .filter = ui->show.listing.filter };
	struct line line = listing_filters_in_words(&listing);
	struct task task = { .process = "process" };

	if (ui->subject.group.kind) {
		line = group_in_words(&ui->subject.group);
	} else if (ui->subject.pid != NONE) {
		subject_sum(ui->subject, &ui->shown->frame, &task);
		line = task_in_words(task.process, ui->subject.pid);
	} else if (panes->text[0]) {
		say(line, "%srows that have \"%s\"", line.s[0] ? ", " : "", panes->text);
	}
	if (line.s[0])
		box_paragraph(box, ROLE_NOTICE, 1, " ",
			      arena_printf(&ui->scratch, "Only %s; = shows all", line.s));
}

static void draw_pane(struct panes *panes, int pane, struct box box, const struct table *table,
		      const char *empty)
{
	struct scroll *scroll = &panes->scrolls[pane];

	scroll->drawn = (struct box){ 0 };
	if (!table->rows) {
		box_paragraph(&box, ROLE_FAINT, 2, " ", empty);
		return;
	}
	if (pane != panes->focus) {
		*scroll = (struct scroll){ .selected = NONE };
		draw_table(&box, table, scroll);
		return;
	}
	scroll->selected = MAX(scroll->selected, 0);
	draw_table_in_full(box, table, scroll);
}

/* The first keeps its half while it has any rows, so that the second seldom moves. */
void panes_draw(struct panes *panes, struct box box, const struct table tables[PANES],
		const char *const empty[PANES])
{
	int spare = (int)MIN(MAX(tables[1].rows + 1, 2), (size_t)box.height / 2);
	int first = (int)MIN(MAX(tables[0].rows + 3, (size_t)box.height / 2),
			     (size_t)(box.height - spare));

	if (!panes->is_chosen)
		panes->focus = !tables[0].rows && tables[1].rows;
	if (!tables[0].rows && tables[1].rows)
		first = 2;

	struct box upper = box_take(&box, first - 1);

	box_take(&box, 1);
	draw_pane(panes, 0, upper, &tables[0], empty[0]);
	draw_pane(panes, 1, box, &tables[1], empty[1]);
	panes->selected = (struct process){ NONE };
}

int panes_selected(const struct panes *panes, const struct table tables[PANES])
{
	int rows = (int)tables[panes->focus].rows;

	return rows ? CLAMP(panes->scrolls[panes->focus].selected, 0, rows - 1) : NONE;
}

static bool accept_text(void *self, struct ui *ui, const char *text, struct error *error)
{
	struct panes *panes = self;

	text_copy(panes->text, sizeof(panes->text), text);
	ui->subject = NO_SUBJECT;
	return true;
}

/* Returns whether there was a process to pick. */
static bool pick(struct panes *panes, struct ui *ui)
{
	if (panes->selected.pid != NONE)
		ui->subject = (struct subject){ panes->selected.pid, NONE, NONE };
	return panes->selected.pid != NONE;
}

bool panes_act(void *self, struct ui *ui, enum action_id action)
{
	struct panes *panes = self;

	if (scroll_act(&panes->scrolls[panes->focus], action))
		return true;
	switch (action) {
	case DO_NEXT_PANE:
		panes->focus = !panes->focus;
		panes->is_chosen = true;
		return true;
	case DO_ENTER:
		if (pick(panes, ui))
			ui_go_to_tab(ui, VIEW_WAITS);
		else
			ui_note(ui, ROLE_NOTICE,
				"No single process is selected, so there is none to go to");
		return true;
	case DO_STACKS:
		pick(panes, ui);
		return false;
	case DO_FILTER:
		prompt_open(&ui->prompt,
			    (struct question){ .label = "Text",
					       .accept = accept_text,
					       .self = panes,
					       .eager = true },
			    panes->text);
		return true;
	case DO_CLEAR:
		ui->show.listing.filter = (struct task_filter){ .uid = NONE };
		return accept_text(panes, ui, "", NULL);
	case DO_BACK:
		return (panes->text[0] || subject_is_tasks(ui->subject)) &&
		       accept_text(panes, ui, "", NULL);
	default:
		return false;
	}
}

enum action_id panes_click(void *self, struct ui *ui, int y, int x)
{
	struct panes *panes = self;

	return box_has(panes->scrolls[!panes->focus].drawn, y, x)
		       ? DO_NEXT_PANE
		       : scroll_click(&panes->scrolls[panes->focus], y, x);
}

void panes_forget(void *self)
{
	frame_sum_clear(&((struct panes *)self)->totals);
}

double panes_totals_seconds(const void *self, const struct ui *ui)
{
	return ((const struct panes *)self)->totals.frame.seconds;
}
