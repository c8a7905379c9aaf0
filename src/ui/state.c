#include "ui/state.h"

#include <stdarg.h>

#include "base/clock.h"

#define NOTE_NS (8 * NS_PER_SEC)

void ui_note(struct ui *ui, enum role role, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	text_format(ui->note.text, sizeof(ui->note.text), format, args);
	va_end(args);
	ui->note_role = role;
	ui->note_ends = clock_now() + NOTE_NS;
}

struct members ui_members(const struct ui *ui, const struct task_group *group)
{
	const struct frame *sum = history_sum(&ui->history, ui->shown->frame.source);
	struct members members = { 0 };

	if (sum)
		members_add(&members, group, sum);
	members_add(&members, group, &ui->shown->frame);
	return members;
}
