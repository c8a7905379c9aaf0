#include "ui/views.h"

#include <assert.h>

void views_open(struct ui *ui)
{
	for (int i = 0; i < ALL_VIEWS; i++) {
		assert(views[i] && views[i]->draw && views[i]->act);
		ui->view_states[i] = xcalloc(1, views[i]->size);
		if (views[i]->open)
			views[i]->open(ui->view_states[i]);
	}
}

void views_close(struct ui *ui)
{
	views_forget(ui);
	for (int i = 0; i < ALL_VIEWS; i++)
		free(ui->view_states[i]);
}

void views_take(struct ui *ui, struct message *message)
{
	for (int i = 0; i < ALL_VIEWS; i++)
		if (views[i]->take)
			views[i]->take(ui->view_states[i], ui, message);
}

void views_zero(struct ui *ui)
{
	for (int i = 0; i < ALL_VIEWS; i++)
		if (views[i]->zero)
			views[i]->zero(ui->view_states[i]);
}

void views_forget(struct ui *ui)
{
	for (int i = 0; i < ALL_VIEWS; i++)
		if (views[i]->forget)
			views[i]->forget(ui->view_states[i]);
}

/* What is beneath the help and the column chooser. */
static int underneath(const struct ui *ui)
{
	return subject_equal(ui->opened, NO_SUBJECT) ? ui->show.view : VIEW_DETAILS;
}

void views_choose_tab(struct ui *ui, int tab)
{
	const struct view *left = views[underneath(ui)];

	assert(tab >= 0 && tab < VIEW_COUNT);
	ui->brings_subject = left->subject;
	if (left->subject)
		ui->brought = left->subject(ui->view_states[underneath(ui)], ui);
	ui->show.view = tab;
	ui->opened = NO_SUBJECT;
	ui->help = ui->choosing = false;
	for (int i = 0; i < ALL_VIEWS; i++)
		if (i != tab && views[i]->show)
			views[i]->show(ui->view_states[i], ui, false);
	if (views[tab]->show)
		views[tab]->show(ui->view_states[tab], ui, true);
}

static int front(const struct ui *ui)
{
	return ui->help ? VIEW_HELP : ui->choosing ? VIEW_COLUMNS : underneath(ui);
}

const struct view *views_front(const struct ui *ui)
{
	return views[front(ui)];
}

void views_draw(struct ui *ui, struct box box)
{
	ui->explained = views[underneath(ui)];
	ui->alerts.s[0] = 0;
	for (int i = 0; i < ALL_VIEWS; i++)
		if (views[i]->alert)
			views[i]->alert(ui->view_states[i], &ui->alerts);
	views_front(ui)->draw(ui->view_states[front(ui)], ui, box);
}

bool views_act(struct ui *ui, enum action_id action)
{
	bool taken = views_front(ui)->act(ui->view_states[front(ui)], ui, action);

	if (ui->leaves)
		views_choose_tab(ui, ui->next_tab);
	ui->leaves = false;
	return taken;
}

enum action_id views_click(struct ui *ui, int y, int x)
{
	const struct view *view = views_front(ui);

	return view->click ? view->click(ui->view_states[front(ui)], ui, y, x) : DO_NOTHING;
}

double views_totals_seconds(const struct ui *ui)
{
	const struct view *tab = views[ui->show.view];

	return tab->totals_seconds ? tab->totals_seconds(ui->view_states[ui->show.view], ui)
				   : ui->frame.seconds;
}
