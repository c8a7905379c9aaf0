#include "ui/widgets/scroll.h"

/* `whole`, unless it is plain, is the role of the whole line. `ends` may be NULL. */
static void draw_cells(struct pen pen, const struct table *table, column_set shown,
		       const struct cells *cells, enum role whole, int *ends)
{
	static const enum role roles[] = { [TONE_PLAIN] = ROLE_PLAIN,
					   [TONE_FAINT] = ROLE_FAINT,
					   [TONE_WARNING] = ROLE_WARNING,
					   [TONE_TOTAL] = ROLE_TITLE };
	char padded[2 * CELL_SIZE];

	for (int i = 0; i < cells->count; i++) {
		if (shown & COLUMN_BIT(i)) {
			table_pad(table, i, cells->cell[i].text, pen.end - pen.x - 1, padded,
				  sizeof(padded));
			pen_text(&pen, whole ? whole : roles[cells->cell[i].tone], padded);
		}
		if (ends)
			ends[i] = pen.x;
	}
	if (whole)
		pen_fill(&pen, whole, pen.end);
}

/* Keeps the selection in sight, and sizes the columns by the rows that show. */
int draw_table(struct box *box, const struct table *table, struct scroll *scroll)
{
	struct scroll fixed = { .selected = NONE };
	column_set shown = table_fit(table, box->width);
	int rows = (int)table->rows;
	struct column columns[COLUMNS_MAX];
	struct table fitted = *table;
	struct cells cells;

	scroll = scroll ? scroll : &fixed;
	scroll->drawn = *box;
	scroll->rows = rows;
	scroll->page = MAX(box->height - 1, 1);
	if (scroll->selected != NONE) {
		scroll->selected = CLAMP(scroll->selected, 0, rows - 1);
		scroll->top =
			CLAMP(scroll->top, scroll->selected - scroll->page + 1, scroll->selected);
	}
	scroll->top = CLAMP(scroll->top, 0, rows - scroll->page);
	fitted.hidden = ~shown;
	table_widen(&fitted, shown, (size_t)scroll->top, (size_t)scroll->page, box->width, columns);
	fitted.columns = columns;
	table_titles(table, &cells);
	draw_cells(box_line(box), &fitted, shown, &cells, ROLE_HEADING, scroll->column_ends);

	int row = scroll->top;

	for (; row < rows && box->height; row++) {
		cells.count = 0;
		table->row(&fitted, (size_t)row, &cells);
		draw_cells(box_line(box), &fitted, shown, &cells,
			   row == scroll->selected ? ROLE_SELECTED : ROLE_PLAIN, NULL);
	}
	return rows - row;
}

/* The mark takes the space in front of the title. */
void draw_sort_mark(const struct table *table, const struct scroll *scroll, int column, bool rising)
{
	const struct column *sorted = &table->columns[column];
	const char *title = text_skip_space(sorted->title);
	int start = column ? scroll->column_ends[column - 1] : scroll->drawn.x,
	    end = scroll->column_ends[column];
	struct pen pen = { scroll->drawn.theme, scroll->drawn.y,
			   sorted->width > 0 ? MAX(start, end - text_width(title) - 1)
					     : start + (int)(title - sorted->title),
			   scroll->drawn.height ? end : 0 };

	pen_printf(&pen, ROLE_SORTED, "%s%s",
		   text_has_unicode() ? rising ? "▴" : "▾"
		   : rising	      ? "^"
				      : "v",
		   title);
}

int scroll_movement(const struct scroll *scroll, enum action_id action)
{
	switch (action) {
	case DO_UP:
		return -1;
	case DO_DOWN:
		return 1;
	case DO_WHEEL_UP:
		return -3;
	case DO_WHEEL_DOWN:
		return 3;
	case DO_POINT:
		return scroll->pointed;
	case DO_PAGE_UP:
		return -scroll->page;
	case DO_PAGE_DOWN:
		return scroll->page;
	case DO_HOME:
		return -INT32_MAX / 4;
	case DO_END:
		return INT32_MAX / 4;
	default:
		return 0;
	}
}

bool scroll_act(struct scroll *scroll, enum action_id action)
{
	int *place = scroll->selected == NONE ? &scroll->top : &scroll->selected;
	int rows = scroll_movement(scroll, action);

	*place = CLAMP(*place + rows, 0, INT32_MAX / 4);
	return rows;
}

enum action_id scroll_click(struct scroll *scroll, int y, int x)
{
	int row = scroll->top + y - scroll->drawn.y - 1;

	if (!box_has(scroll->drawn, y, x) || y == scroll->drawn.y || row >= scroll->rows)
		return DO_NOTHING;
	if (row == scroll->selected)
		return DO_ENTER;
	/* A log with no selection takes one just past its end, before it moves. */
	scroll->pointed = row - (scroll->selected == NONE ? scroll->rows : scroll->selected);
	return DO_POINT;
}

int scroll_title_at(const struct scroll *scroll, int columns, int y, int x)
{
	int column = 0;

	if (!box_has(scroll->drawn, y, x) || y != scroll->drawn.y)
		return NONE;
	while (column < columns - 1 && x >= scroll->column_ends[column])
		column++;
	return column;
}
