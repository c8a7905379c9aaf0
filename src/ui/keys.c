#include "ui/keys.h"

#include "ui/measuring.h"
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
	struct error said;
	bool ok = theme_load(&(struct theme){ 0 }, ui->show.theme, &said) &&
		  ui->save(ui->save_context, &ui->show, ui->requests.actual.name,
			   &ui->requests.settings, &said);

	ui_note(ui, ok ? ROLE_NOTICE : ROLE_WARNING, "%s", said.text);
}

static struct brief key_in_words(int key)
{
	static const struct {
		int key;
		struct brief name;
	} names[] = { { '\r', { "Enter" } },
		      { CONTROL('['), { "Esc" } },
		      { KEY_LEFT, { "Left" } },
		      { KEY_RIGHT, { "Right" } } };
	struct brief name = { "That key" };

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (names[i].key == key)
			return names[i].name;
	if (key > KEY_F0 && key <= KEY_F(12))
		snprintf(name.s, sizeof(name.s), "F%d", key - KEY_F0);
	else if (key > ' ' && key < 0x7f)
		snprintf(name.s, sizeof(name.s), "The key %c", key);
	return name;
}

static void say_unused(struct ui *ui, enum action_id action, int key)
{
	int tab = keymap_only_view(action);

	if (tab != NONE && tab != ui->show.view)
		ui_note(ui, ROLE_NOTICE, "%s does nothing here; it works in view %d, %s",
			key_in_words(key).s, tab + 1, views[tab]->title);
	else
		ui_note(ui, ROLE_NOTICE, "%s does nothing here; F1 lists the keys",
			key_in_words(key).s);
}

/* The keys that work in every view, and ask nothing of the feed. */
static void act(struct ui *ui, enum action_id action, int key)
{
	switch (action) {
	case DO_VIEW:
		views_choose_tab(ui, key - '1');
		break;
	case DO_STACKS:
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
		say_unused(ui, action, key);
	}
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
static void take_at_prompt(struct ui *ui, enum action_id action, int key)
{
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

void keys_take(struct ui *ui, int key)
{
	key = key == KEY_MOUSE ? take_mouse(ui) : key;

	enum action_id action = keymap_find(key);

	if (key == KEY_RESIZE || key == ERR)
		return;
	if (prompt_is_open(&ui->prompt)) {
		take_at_prompt(ui, action, key);
		return;
	}
	ui->note.text[0] = 0;
	if (action == DO_BACK && transport_stop(ui))
		return;
	/* In a replay no view gets to measure; the transport says why. */
	if (!(ui_is_replay(ui) && keymap_measures(action)) && views_act(ui, action))
		return;
	if (!transport_act(ui, action) && !triggers_act(ui, action) && !measuring_act(ui, action))
		act(ui, action, key);
}
