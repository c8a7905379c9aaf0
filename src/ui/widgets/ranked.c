#include "ui/widgets/ranked.h"

#define HISTOGRAM_WIDTH 38
#define TABLE_WIDTH 100 /* with as much beside the histogram, both show */

static const char *absence_in_words(struct ui *ui, int feature)
{
	const struct setting *setting = setting_at(ui->tabs[ui->show.view]->gathers);
	const char *missing = ui->header->header.features[feature].why;

	if (ui_is_replay(ui))
		return arena_printf(&ui->scratch,
				    "This part of the recording has no %s. That takes --%s, or "
				    "opening this view while recording",
				    setting->name, setting->option);
	if (missing)
		return missing;
	return *setting_switch(&ui->requests.settings, setting->place)
		       ? "The first rows come with the next frame"
		       : arena_printf(&ui->scratch, "%s not being gathered; X starts that",
				      setting->is);
}

void ranked_draw_absence(struct ui *ui, struct box box, int feature)
{
	box_paragraph(&box, ROLE_PLAIN, 3, " ", absence_in_words(ui, feature));
}

struct box ranked_take_foot(struct box *box, int least, const char *losses, int lines)
{
	int loss_lines = !losses[0] ? 0 : text_width(losses) + 3 <= box->width ? 1 : 2;
	struct box foot = *box;

	*box = box_take(&foot, foot.height - (foot.height < least ? 0 : lines + loss_lines));
	box_paragraph(&foot, ROLE_WARNING, loss_lines, " ! ", losses);
	return foot;
}

struct box ranked_take_side(struct box *box)
{
	struct box side = *box;

	if (box->width <= TABLE_WIDTH + HISTOGRAM_WIDTH)
		return box_take(&side, 0);
	*box = box_take_left(&side, side.width - HISTOGRAM_WIDTH - 1);
	box_take_left(&side, 1);
	return side;
}

bool ranked_is_one_task(struct ui *ui, struct thread thread)
{
	bool is_one = thread.pid != NONE && thread.tid != NONE;

	if (!is_one)
		ui_note(ui, ROLE_NOTICE, "That row is no single task's, so there is none to go to");
	return is_one;
}
