/* Clicks and the wheel become the keys and actions that do the same. */
#include "ui/state.h"

static struct scroll *table_at(struct ui *ui, size_t index)
{
	struct scroll *const tables[] = { &ui->tasks,	     &ui->cpus,
					  &ui->events,	     &ui->columns,
					  &ui->drops.scroll, &ui->spans.scroll,
					  &ui->spans.picker, NULL };

	return tables[index];
}

void mouse_forget(struct ui *ui)
{
	ui->button_count = 0;
	ui->ipi.map.height = 0;
	for (size_t i = 0; table_at(ui, i); i++)
		table_at(ui, i)->drawn.height = 0;
}

void mouse_button(struct ui *ui, const struct pen *pen, int start, int key)
{
	if (ui->button_count < COUNT_OF(ui->buttons))
		ui->buttons[ui->button_count++] = (struct button){
			{ .y = pen->y, .x = start, .height = 1, .width = pen->x - start }, key
		};
}

/* A click on the row that is selected already opens it. */
static int click_table(struct ui *ui, struct scroll *scroll, int y, int x)
{
	int row = scroll->top + y - scroll->drawn.y - 1, column = 0;

	if (y == scroll->drawn.y) {
		while (column < SORT_COMMAND && x >= scroll->column_ends[column])
			column++;
		if (scroll == &ui->tasks)
			tasks_sort_by(ui, column);
		return ERR;
	}
	if (row >= scroll->rows)
		return ERR;
	if (row == scroll->selected && (scroll != &ui->tasks || ui->follow))
		return '\r';
	ui->follow |= scroll == &ui->tasks;
	scroll->pointed = row - (scroll->selected == NONE ? scroll->rows : scroll->selected);
	screen_view(ui, false)->act(ui, DO_POINT);
	return ERR;
}

static int click_map(struct ipi_state *state, int y, int x)
{
	int row = y - state->map.y, column = (x - state->map.x) / state->cell_width;
	bool again = row == state->row && column == state->column;

	state->row = row;
	state->column = column;
	return again ? '\r' : ERR;
}

int mouse_take(struct ui *ui)
{
	MEVENT event;

	if (getmouse(&event) != OK)
		return ERR;
	if (event.bstate & (BUTTON4_PRESSED | BUTTON5_PRESSED))
		screen_view(ui, false)->act(ui, event.bstate & BUTTON4_PRESSED ? DO_WHEEL_UP
									       : DO_WHEEL_DOWN);
	if (!(event.bstate & BUTTON1_PRESSED) || (ui->prompt.label && !ui->prompt.lists))
		return ERR;
	for (size_t i = 0; i < ui->button_count && !ui->prompt.label; i++)
		if (box_has(ui->buttons[i].box, event.y, event.x))
			return ui->buttons[i].key;
	for (size_t i = 0; table_at(ui, i); i++)
		if (box_has(table_at(ui, i)->drawn, event.y, event.x))
			return click_table(ui, table_at(ui, i), event.y, event.x);
	return box_has(ui->ipi.map, event.y, event.x) ? click_map(&ui->ipi, event.y, event.x) : ERR;
}
