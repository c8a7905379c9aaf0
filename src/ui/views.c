#include "ui/views.h"

#include <assert.h>

#include "ui/requests.h"

void views_open(struct ui *ui)
{
	ui->tabs = views;
	ui->explained = views[ui->show.view];
	for (int i = 0; i < ALL_VIEWS; i++) {
		assert(views[i] && views[i]->draw && views[i]->act && views[i]->keys &&
		       views[i]->bar);
		assert(i >= VIEW_COUNT || strlen(views[i]->question) <= QUESTION_MAX);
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
	return ui->details ? VIEW_DETAILS : ui->show.view;
}

void views_choose_tab(struct ui *ui, int tab)
{
	const struct view *left = views[underneath(ui)];

	assert(tab >= 0 && tab < VIEW_COUNT);
	if (left->leave)
		left->leave(ui->view_states[underneath(ui)], ui);
	if (ui->excursion.set && tab == VIEW_WHY)
		ui->subject = ui->excursion.asked_about;
	ui->excursion.set &= tab == ui->excursion.tab;
	ui->show.view = tab;
	ui->details = ui->help = ui->choosing = false;
	for (int i = 0; i < ALL_VIEWS; i++)
		if (i != tab && views[i]->show)
			views[i]->show(ui->view_states[i], ui, false);
	if (views[tab]->show)
		views[tab]->show(ui->view_states[tab], ui, true);
	/* It stays on when the view is left, so that it is there for the next task that is chosen.
	 */
	if (!ui_is_replay(ui) && views[tab]->gathers && !requests_gathers(ui, views[tab]->gathers))
		requests_gather(ui, views[tab]->gathers, true, "X in this view stops that");
}

void views_open_menu(struct ui *ui)
{
	ui->help = ui->choosing = false;
	views[VIEW_MENU]->show(ui->view_states[VIEW_MENU], ui, true);
}

int views_tab_of_key(int key)
{
	for (int tab = 0; tab < VIEW_COUNT; tab++)
		if (key == TAB_KEY(tab) || (key && key == views[tab]->key))
			return tab;
	return NONE;
}

static int front(const struct ui *ui)
{
	if (prompt_is_open(&ui->prompt) && ui->prompt.question.self == ui->view_states[VIEW_MENU])
		return VIEW_MENU;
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
	return views_front(ui)->act(ui->view_states[front(ui)], ui, action);
}

const char *views_label(const struct ui *ui, enum action_id action)
{
	const struct view *view = views_front(ui);

	return view->label ? view->label(ui->view_states[front(ui)], ui, action) : NULL;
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
