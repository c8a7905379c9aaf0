/* The only way to the views: each call goes to all of them, or to the one that is in front. */
#pragma once

#include "ui/view.h"

void views_open(struct ui *ui);
void views_close(struct ui *ui);
void views_take(struct ui *ui, struct message *message);
void views_zero(struct ui *ui);
void views_forget(struct ui *ui);
void views_choose_tab(struct ui *ui, int tab); /* and closes all that was open on top */
void views_open_menu(struct ui *ui);
int views_tab_of_key(int key); /* or NONE */

const struct view *views_front(const struct ui *ui);
void views_draw(struct ui *ui, struct box box);
bool views_act(struct ui *ui, enum action_id action);
const char *views_label(const struct ui *ui, enum action_id action); /* or NULL */
enum action_id views_click(struct ui *ui, int y, int x);
double views_totals_seconds(const struct ui *ui); /* of the tab; NaN if it has none */
