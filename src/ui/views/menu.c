/* The menu of every view and action, each with its key. What is typed at its prompt narrows it. */
#include "ui/view.h"

struct menu_item {
	struct brief keys;
	const char *text, *place;
	int tab; /* that it leads to first, or NONE */
	enum action_id action;
};

typedef LIST(struct menu_item) item_list;

struct menu_state {
	struct scroll scroll;
	char typed[PROMPT_SIZE]; /* as the selection last knew it */
};

static void add_actions(item_list *items, struct ui *ui, const struct binding *table, int tab,
			const char *place)
{
	struct keymap keymap = { 0 };

	keymap_add(&keymap, table, (int)ui->show.origin);
	for (size_t i = 0; i < keymap.n; i++)
		if (keymap.v[i]->help && keymap.v[i]->action != DO_MENU)
			*list_add(&ui->scratch, items) =
				(struct menu_item){ binding_key_names(keymap.v[i]),
						    keymap.v[i]->help, place, tab,
						    keymap.v[i]->action };
}

/* The views, what works here, and then what works only in another view. */
static item_list all_items(struct ui *ui)
{
	const struct view *here = ui->explained;
	item_list items = { 0 };

	for (int tab = 0; tab < VIEW_COUNT; tab++)
		*list_add(&ui->scratch, &items) =
			(struct menu_item){ key_in_words(ui->tabs[tab]->key),
					    arena_printf(&ui->scratch, "%s: %s",
							 ui->tabs[tab]->title,
							 ui->tabs[tab]->question),
					    "view", tab };
	add_actions(&items, ui, here->keys, NONE, here->title);
	add_actions(&items, ui, common_keys, NONE, "any view");
	for (int tab = 0; tab < VIEW_COUNT; tab++)
		if (ui->tabs[tab] != here)
			add_actions(&items, ui, ui->tabs[tab]->keys, tab, ui->tabs[tab]->title);
	return items;
}

static bool has_all_words(const struct menu_item *item, const char *typed)
{
	char words[PROMPT_SIZE], *rest;

	text_copy(words, sizeof(words), typed);
	for (char *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
		if (!strcasestr(item->text, word) && !strcasestr(item->place, word))
			return false;
	return true;
}

static bool has_key_named(const struct menu_item *item, const char *name)
{
	struct line keys = { "" }, wanted = { "" };

	say(keys, " %s ", item->keys.s);
	say(wanted, " %s ", name);
	return strstr(keys.s, wanted.s);
}

/* Those whose key was typed come first, so that :q quits. */
static item_list matches(struct menu_state *state, struct ui *ui, const char *typed)
{
	item_list all = all_items(ui), found = { 0 };

	if (strcmp(state->typed, typed) != 0)
		state->scroll.selected = 0;
	text_copy(state->typed, sizeof(state->typed), typed);
	list_each(item, &all)
		if (*typed && has_key_named(item, typed))
			*list_add(&ui->scratch, &found) = *item;
	list_each(item, &all)
		if (has_all_words(item, typed) && !(*typed && has_key_named(item, typed)))
			*list_add(&ui->scratch, &found) = *item;
	return found;
}

static void item_row(const struct table *table, size_t index, struct cells *out)
{
	const struct menu_item *item = (const struct menu_item *)table->data + index;

	cell_text(out, item->keys.s);
	cell_text(out, item->text);
	cell_text(out, item->place);
	cell_tone(out, TONE_FAINT);
}

static void draw(void *self, struct ui *ui, struct box box)
{
	static const struct column columns[] = { { "KEY", 9, 0 },
						 { "WHAT IT DOES", -24, 0, .is_answer = true },
						 { "WHERE", -8, 1 } };
	struct menu_state *state = self;
	item_list found = matches(state, ui, ui->prompt.text);
	struct table table = TABLE("Menu", columns, found.n, item_row, NULL, found.v);

	draw_table(&box, &table, &state->scroll);
	if (!found.n)
		box_paragraph(&box, ROLE_FAINT, 2, " ", "Nothing has those words; Esc goes back");
}

/* The action comes as the next key, since a view acts on what it has drawn. */
static bool accept_choice(void *self, struct ui *ui, const char *text, struct error *error)
{
	struct menu_state *state = self;
	item_list found = matches(state, ui, text);

	if (!found.n)
		return fail(error, "Nothing has those words; take some away, or press Esc");

	const struct menu_item *item = &found.v[CLAMP(state->scroll.selected, 0, (int)found.n - 1)];

	if (item->tab != NONE)
		ui_go_to_tab(ui, item->tab);
	if (item->action)
		ungetch(ACTION_KEY(item->action));
	return true;
}

/* It is in front for as long as its prompt is open. */
static void show(void *self, struct ui *ui, bool in_sight)
{
	*(struct menu_state *)self = (struct menu_state){ 0 };
	if (in_sight)
		prompt_open(&ui->prompt,
			    (struct question){ .label = "Type to narrow, and Enter to choose",
					       .accept = accept_choice,
					       .self = self,
					       .lists = true },
			    NULL);
}

static bool act(void *self, struct ui *ui, enum action_id action)
{
	return scroll_act(&((struct menu_state *)self)->scroll, action);
}

static enum action_id click(void *self, struct ui *ui, int y, int x)
{
	return scroll_click(&((struct menu_state *)self)->scroll, y, x);
}

const struct view menu_view = {
	.title = "Menu",
	.keys = (const struct binding[]){ { 0 } },
	.bar = ACTIONS(DO_BACK),
	.modal = true,
	.size = sizeof(struct menu_state),
	.show = show,
	.draw = draw,
	.act = act,
	.click = click,
};
