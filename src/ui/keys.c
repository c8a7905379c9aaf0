#include "ui/keys.h"

#include "ui/measuring.h"
#include "ui/requests.h"
#include "ui/transport.h"
#include "ui/triggers.h"
#include "ui/views.h"

static void next_theme(struct ui *ui)
{
	name_list names = theme_names(&ui->scratch);
	struct theme theme;
	struct error error;
	size_t next = 0;

	for (size_t i = 0; i < names.n; i++)
		if (!strcasecmp(names.v[i], ui->show.theme))
			next = (i + 1) % names.n;
	text_copy(ui->theme_name, sizeof(ui->theme_name), names.v[next]);
	ui->show.theme = ui->theme_name;
	if (!theme_load(&theme, ui->theme_name, &error)) {
		ui_note(ui, ROLE_WARNING, "%s", error.text);
		return;
	}
	ui->theme = theme;
	theme_apply(&ui->theme, ui->show.no_color);
	ui_note(ui, ROLE_NOTICE, "Theme %s; y goes on to the next, and W saves it", ui->theme_name);
}

/* A theme that does not load is not saved, as the next start would fail on it. */
static void save_settings(struct ui *ui)
{
	char place[PATH_MAX];
	struct error error;

	if (theme_load(&(struct theme){ 0 }, ui->show.theme, &error) &&
	    ui->save(ui->save_context, &ui->show, ui->requests.actual.name, &ui->requests.settings,
		     place, &error))
		ui_note(ui, ROLE_NOTICE, "Saved in %s", place);
	else
		ui_note(ui, ROLE_WARNING, "%s", error.text);
}

/* A report has the frames since Why was turned on, or in a replay since the last jump. */
static void write_report(struct ui *ui)
{
	if (ui_is_replay(ui) || requests_gathers(ui, SETTING(why)))
		requests_send(ui, (struct request){ .op = OP_REPORT }, NULL);
	else
		requests_gather(ui, SETTING(why), true,
				"e now writes the report of the time from here");
}

/* Where the user has gone further from the evidence, Esc first takes that back. */
static bool end_excursion(struct ui *ui)
{
	const struct excursion *excursion = &ui->excursion;

	if (!excursion->set || views_front(ui) != views[excursion->tab] ||
	    (subject_is_tasks(ui->subject) && subject_is_tasks(excursion->subject) &&
	     !subject_equal(ui->subject, excursion->subject)))
		return false;
	ui_go_to_tab(ui, VIEW_WHY);
	return true;
}

/* The one other tab whose own keys have that one, or NONE. */
static int only_tab_with(const struct ui *ui, int key)
{
	int found = NONE, count = 0;

	for (int tab = 0; tab < VIEW_COUNT; tab++) {
		struct keymap own = { 0 };

		keymap_add(&own, views[tab]->keys, (int)ui->show.origin);
		if (keymap_find(&own, key)) {
			found = tab;
			count++;
		}
	}
	return count == 1 && found != ui->show.view ? found : NONE;
}

static void say_unused(struct ui *ui, int key)
{
	struct keymap of_any_feed = keymap_of_view(views_front(ui)->keys, NONE);
	const struct binding *binding = keymap_find(&of_any_feed, key);

	if (binding && key == ACTION_KEY(binding->action))
		key = binding->keys[0];

	struct brief name = key_in_words(key);
	const char *kind = !name.s[0] ? "That key" : !name.s[1] ? "The key " : "";
	int tab = only_tab_with(ui, key);

	if (ui_is_replay(ui) && binding && binding->origins == IF_MEASURING)
		ui_note(ui, ROLE_NOTICE,
			"That key changes what is measured, and this is a recording");
	else if (tab != NONE)
		ui_note(ui, ROLE_NOTICE, "%s%s does nothing here; it works in view %s, %s", kind,
			name.s, key_in_words(views[tab]->key).s, views[tab]->title);
	else
		ui_note(ui, ROLE_NOTICE, "%s%s does nothing here; F1 lists the keys", kind, name.s);
}

/* The actions that work in every view. Returns whether it is one. */
static bool act(struct ui *ui, enum action_id action)
{
	size_t instrument = views[ui->show.view]->gathers;

	switch (action) {
	case DO_GATHER:
		requests_gather(ui, instrument, !requests_gathers(ui, instrument),
				"X changes that back");
		break;
	case DO_STACKS:
		if (ui->show.view != VIEW_STACKS)
			ui->show.stacks_of = views[ui->show.view]->stacks_of
						     ? views[ui->show.view]->stacks_of
						     : NONE;
		views_choose_tab(ui, VIEW_STACKS);
		break;
	case DO_NEXT_VIEW:
	case DO_PREVIOUS_VIEW:
		views_choose_tab(ui,
				 (ui->show.view + (action == DO_NEXT_VIEW ? 1 : VIEW_COUNT - 1)) %
					 VIEW_COUNT);
		break;
	case DO_HELP:
		ui->help = true;
		break;
	case DO_THEME:
		next_theme(ui);
		break;
	case DO_SAVE:
		save_settings(ui);
		break;
	case DO_REPORT:
		write_report(ui);
		break;
	case DO_QUIT:
		ui->quit = true;
		break;
	case DO_PAUSE:
		ui->paused = !ui->paused;
		ui->firings.visited = 0;
		message_keep(&ui->shown, ui->paused ? ui->shown : ui->latest);
		break;
	case DO_TOTALS:
		ui->totals = !ui->totals;
		break;
	case DO_ZERO:
		history_zero_totals(&ui->history);
		ui->skipped = (struct traffic){ 0 };
		views_zero(ui);
		ui_note(ui, ROLE_NOTICE, "The totals start again from here");
		break;
	case DO_REDRAW:
		clearok(curscr, TRUE);
		break;
	default:
		return false;
	}
	return true;
}

/* Returns the key that the click stands for, or ERR if it has been dealt with. */
static int take_mouse(struct ui *ui)
{
	bool asking = prompt_is_open(&ui->prompt);
	MEVENT event;

	if (getmouse(&event) != OK)
		return ERR;

	int wheel = event.bstate & BUTTON4_PRESSED ? -1 : event.bstate & BUTTON5_PRESSED ? 1 : 0;

	if ((wheel || event.bstate & BUTTON1_PRESSED) && !asking &&
	    transport_click(ui, event.y, event.x, wheel))
		return ERR;
	if (wheel)
		views_act(ui, wheel < 0 ? DO_WHEEL_UP : DO_WHEEL_DOWN);
	if (!(event.bstate & BUTTON1_PRESSED) || (asking && !ui->prompt.question.lists))
		return ERR;

	int key = asking ? ERR : mouse_key_at(&ui->buttons, event.y, event.x);

	if (key != ERR || !ui->view_drawn)
		return key;

	enum action_id action = views_click(ui, event.y, event.x);

	if (action == DO_ENTER)
		return '\r'; /* as a key, since a prompt may be waiting for it */
	if (action != DO_NOTHING)
		views_act(ui, action);
	return ERR;
}

/* Home and End move the cursor, but the other movements belong to a prompt's list of choices. */
static void take_at_prompt(struct ui *ui, const struct keymap *keymap, int key)
{
	enum action_id action = keymap_action(keymap, key);
	bool moves = action == DO_UP || action == DO_DOWN || action == DO_PAGE_UP ||
		     action == DO_PAGE_DOWN;
	bool repeats = action == DO_SEARCH || action == DO_NICE_LESS || action == DO_NICE_MORE;

	if ((ui->prompt.question.lists && moves) || (ui->prompt.question.repeats && repeats)) {
		ui->prompt.error.text[0] = 0;
		views_act(ui, action);
	} else {
		prompt_key(&ui->prompt, ui, key);
	}
}

static bool carry_out(struct ui *ui, enum action_id action)
{
	/* It comes first, so that a costly rate can still be allowed from the menu. */
	if (action == DO_MENU) {
		views_open_menu(ui);
		return true;
	}
	return (action == DO_BACK && (transport_stop(ui) || end_excursion(ui))) ||
	       views_act(ui, action) || transport_act(ui, action) || triggers_act(ui, action) ||
	       measuring_act(ui, action) || act(ui, action);
}

/* A view may have no use for its own key just now, and then a common one with that key is next. */
static void take_action(struct ui *ui, const struct keymap *keymap, int key)
{
	ui->note.text[0] = 0;
	for (size_t i = 0; i < keymap->n; i++)
		if (binding_has_key(keymap->v[i], key) && carry_out(ui, keymap->v[i]->action))
			return;
	measuring_forget_offers(ui);
	if (views_tab_of_key(key) != NONE)
		ui_go_to_tab(ui, views_tab_of_key(key));
	else
		say_unused(ui, key);
}

void keys_take(struct ui *ui, int key)
{
	key = key == KEY_MOUSE ? take_mouse(ui) : key;
	if (key == KEY_RESIZE || key == ERR)
		return;

	struct keymap keymap = keymap_of_view(views_front(ui)->keys, (int)ui->show.origin);

	if (prompt_is_open(&ui->prompt))
		take_at_prompt(ui, &keymap, key);
	else
		take_action(ui, &keymap, key);
	if (ui->leaves)
		views_choose_tab(ui, ui->next_tab);
	ui->leaves = false;
}
