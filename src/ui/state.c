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
	ui->note_is_refusal = false;
}

void ui_update_note(struct ui *ui)
{
	if (ui->shown && clock_now() >= ui->note_ends)
		ui->note.text[0] = 0;
	if (!ui->waiting_notice.text[0] || (ui->note.text[0] && ui->note_is_refusal))
		return;
	ui_note(ui, ROLE_WARNING, "Note: %s", ui->waiting_notice.text);
	ui->waiting_notice.text[0] = 0;
}

struct members ui_members(const struct ui *ui, const struct task_group *group)
{
	const struct frame *sum = history_sum(&ui->history, ui->shown->frame.source);
	struct members members = { 0 };

	if (sum)
		members_add(&members, group, &ui->show.listing.filter, sum);
	members_add(&members, group, &ui->show.listing.filter, &ui->shown->frame);
	return members;
}

struct line ui_members_left_out(const struct ui *ui, const struct task_group *group)
{
	struct members members = ui_members(ui, group);
	struct line line = { "" };

	if (members.shared_name[0])
		say(line, ", without short-lived tasks such as %s that run outside it too",
		    members.shared_name);
	members_free(&members);
	return line;
}
