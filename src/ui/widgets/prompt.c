/* A line of input at the foot of the screen, edited as in a shell. */
#include "ui/state.h"

void prompt_open(struct ui *ui, const char *label, const char *text, prompt_handler *accept)
{
	ui->prompt = (struct prompt){ .label = label, .accept = accept };
	text_copy(ui->prompt.text, sizeof(ui->prompt.text), text ? text : "");
	ui->prompt.cursor = strlen(ui->prompt.text);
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

static void kill_text(struct ui *ui, size_t from, size_t to)
{
	text_copy(ui->killed, to - from + 1, ui->prompt.text + from);
	cut(&ui->prompt, from, to);
}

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

static struct past_input *last_answer(struct ui *ui)
{
	struct past_input *answer = ui->answers;

	while (answer->label && answer->label != ui->prompt.label &&
	       answer < ui->answers + COUNT_OF(ui->answers) - 1)
		answer++;
	answer->label = ui->prompt.label;
	return answer;
}

static void edit(struct ui *ui, int key)
{
	struct prompt *prompt = &ui->prompt;
	size_t length = strlen(prompt->text), cursor = prompt->cursor;

	if (key == KEY_BACKSPACE || key == 0x7f || key == CONTROL('H')) {
		cut(prompt, step(prompt, -1), cursor);
	} else if (key == KEY_DC || key == CONTROL('D')) {
		cut(prompt, cursor, step(prompt, 1));
	} else if (key == CONTROL('U') || key == CONTROL('W')) {
		kill_text(ui, key == CONTROL('U') ? 0 : word_start(prompt), cursor);
	} else if (key == CONTROL('K')) {
		kill_text(ui, cursor, length);
	} else if (key == CONTROL('Y')) {
		insert(prompt, ui->killed);
	} else if (key == KEY_UP || key == CONTROL('P') || key == KEY_DOWN || key == CONTROL('N')) {
		cut(prompt, 0, length);
		insert(prompt, key == KEY_UP || key == CONTROL('P') ? last_answer(ui)->text : "");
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

void prompt_key(struct ui *ui, int key)
{
	struct prompt *prompt = &ui->prompt;
	enum action_id action = keymap_find(key);

	prompt->error.text[0] = 0;
	if (prompt->lists && key != KEY_HOME && key != KEY_END &&
	    screen_movement(action, &ui->spans.picker)) {
		screen_view(ui, true)->act(ui, action);
		return;
	}
	if (action == DO_BACK)
		prompt->text[0] = 0;
	else if (action != DO_ENTER)
		edit(ui, key);

	bool accepted = (action == DO_ENTER || prompt->eager) &&
			prompt->accept(ui, prompt->text, &prompt->error);

	if (action == DO_ENTER && accepted)
		text_copy(last_answer(ui)->text, sizeof(prompt->text), prompt->text);
	if (action == DO_BACK || (action == DO_ENTER && accepted))
		prompt->label = NULL;
}

void prompt_draw(struct ui *ui, struct pen pen)
{
	const struct prompt *prompt = &ui->prompt;
	int cursor = (int)prompt->cursor, after = (int)step(prompt, 1);

	pen_printf(&pen, ROLE_KEY, " %s: ", prompt->label);

	int hidden = MAX(0, cursor - (pen.end - pen.x - 2));

	pen_printf(&pen, ROLE_PLAIN, "%.*s", MAX(0, cursor - hidden),
		   prompt->text + MIN(hidden, cursor));
	pen_printf(&pen, ROLE_SELECTED, "%-1.*s", after - cursor, prompt->text + cursor);
	pen_text(&pen, ROLE_PLAIN, prompt->text + after);
}
