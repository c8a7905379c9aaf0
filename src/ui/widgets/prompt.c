#include "ui/widgets/prompt.h"

#include "ui/keymap.h"

void prompt_open(struct prompt *prompt, struct question question, const char *text)
{
	prompt->question = question;
	prompt->error.text[0] = 0;
	text_copy(prompt->text, sizeof(prompt->text), text ? text : "");
	prompt->cursor = strlen(prompt->text);
}

/* The start of the character before, or after, the cursor. */
static size_t step(const struct prompt *prompt, int direction)
{
	size_t at = prompt->cursor;

	if (direction < 0 ? !at : !prompt->text[at])
		return at;
	do
		at += (size_t)direction;
	while (at && (prompt->text[at] & 0xc0) == 0x80);
	return at;
}

static void cut(struct prompt *prompt, size_t from, size_t to)
{
	memmove(prompt->text + from, prompt->text + to, strlen(prompt->text + to) + 1);
	prompt->cursor = from;
}

/* A cut that Ctrl-Y can bring back. */
static void kill_text(struct prompt *prompt, size_t from, size_t to)
{
	text_copy(prompt->killed, to - from + 1, prompt->text + from);
	cut(prompt, from, to);
}

/* As much as there is room for. */
static void insert(struct prompt *prompt, const char *text)
{
	for (char *at; *text && strlen(prompt->text) + 1 < sizeof(prompt->text); *at = *text++) {
		at = prompt->text + prompt->cursor++;
		memmove(at + 1, at, strlen(at) + 1);
	}
}

static size_t word_start(const struct prompt *prompt)
{
	size_t at = prompt->cursor;

	while (at && prompt->text[at - 1] == ' ')
		at--;
	while (at && prompt->text[at - 1] != ' ')
		at--;
	return at;
}

/* That of the open question; with more questions than places, the last place is shared. */
static struct past_input *past_input(struct prompt *prompt)
{
	struct past_input *past = prompt->past;

	while (past->label && past->label != prompt->question.label &&
	       past < prompt->past + COUNT_OF(prompt->past) - 1)
		past++;
	past->label = prompt->question.label;
	return past;
}

/* The keys are readline's. A character of several bytes comes as one key for each. */
static void edit(struct prompt *prompt, int key)
{
	size_t length = strlen(prompt->text), cursor = prompt->cursor;

	if (key == KEY_BACKSPACE || key == 0x7f || key == CONTROL('H')) {
		cut(prompt, step(prompt, -1), cursor);
	} else if (key == KEY_DC || key == CONTROL('D')) {
		cut(prompt, cursor, step(prompt, 1));
	} else if (key == CONTROL('U') || key == CONTROL('W')) {
		kill_text(prompt, key == CONTROL('U') ? 0 : word_start(prompt), cursor);
	} else if (key == CONTROL('K')) {
		kill_text(prompt, cursor, length);
	} else if (key == CONTROL('Y')) {
		insert(prompt, prompt->killed);
	} else if (key == KEY_UP || key == CONTROL('P') || key == KEY_DOWN || key == CONTROL('N')) {
		cut(prompt, 0, length);
		insert(prompt,
		       key == KEY_UP || key == CONTROL('P') ? past_input(prompt)->text : "");
	} else if (key == KEY_LEFT || key == CONTROL('B') || key == KEY_RIGHT ||
		   key == CONTROL('F')) {
		prompt->cursor = step(prompt, key == KEY_LEFT || key == CONTROL('B') ? -1 : 1);
	} else if (key == KEY_HOME || key == CONTROL('A')) {
		prompt->cursor = 0;
	} else if (key == KEY_END || key == CONTROL('E')) {
		prompt->cursor = length;
	} else if (key >= ' ' && key <= 0xff) {
		insert(prompt, (char[]){ (char)key, 0 });
	}
}

void prompt_key(struct prompt *prompt, struct ui *ui, int key)
{
	struct question asked = prompt->question;
	struct keymap basic = { 0 };

	keymap_add(&basic, basic_keys, NONE);

	enum action_id action = keymap_action(&basic, key);

	prompt->error.text[0] = 0;
	if (asked.confirms) {
		prompt->question = (struct question){ 0 };
		asked.accept(asked.self, ui, key == 'y' || key == 'Y' ? "y" : "", &prompt->error);
		return;
	}
	if (action == DO_BACK)
		prompt->text[0] = 0; /* which takes back what an eager one has accepted */
	else if (action != DO_ENTER)
		edit(prompt, key);

	bool accepted = (action == DO_ENTER || asked.eager) &&
			asked.accept(asked.self, ui, prompt->text, &prompt->error);

	if (prompt->question.label != asked.label) /* the answer has led to another question */
		return;
	if (action == DO_ENTER && accepted)
		text_copy(past_input(prompt)->text, sizeof(prompt->text), prompt->text);
	if (action == DO_BACK || (action == DO_ENTER && accepted))
		prompt->question = (struct question){ 0 };
}

/* A text that is too long scrolls, so that the cursor stays in sight. */
void prompt_draw(const struct prompt *prompt, struct pen pen)
{
	int cursor = (int)prompt->cursor, after = (int)step(prompt, 1);

	pen_printf(&pen, ROLE_KEY, " %s%s ", prompt->question.label,
		   prompt->question.confirms ? "? y/n" : ":");

	int hidden = MAX(0, cursor - (pen.end - pen.x - 2));

	pen_printf(&pen, ROLE_PLAIN, "%.*s", MAX(0, cursor - hidden),
		   prompt->text + MIN(hidden, cursor));
	pen_printf(&pen, ROLE_SELECTED, "%-1.*s", after - cursor, prompt->text + cursor);
	pen_text(&pen, ROLE_PLAIN, prompt->text + after);
}
