#include "ui/widgets/scroll.h"

#include <assert.h>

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

void scroll_follow(struct scroll *scroll, const struct table *table)
{
	if (!table->identity || !table->rows || scroll->selected == NONE)
		return;
	for (size_t row = 0; scroll->kept && row < table->rows; row++)
		if (table->identity(table, row) == scroll->kept)
			scroll->selected = (int)row;
	scroll->selected = CLAMP(scroll->selected, 0, (int)table->rows - 1);
	scroll->kept = scroll->selected || scroll->keeps_first
			       ? table->identity(table, (size_t)scroll->selected)
			       : 0;
}

/* Keeps the selection in sight, and sizes the columns by the rows that show. */
int draw_table(struct box *box, const struct table *table, struct scroll *scroll)
{
	struct scroll fixed = { .selected = NONE };
	int rows = (int)table->rows;
	struct column columns[COLUMNS_MAX];
	struct table fitted = *table;
	struct cells cells;

	scroll = scroll ? scroll : &fixed;
	scroll_follow(scroll, table);
	scroll->drawn = *box;
	scroll->rows = rows;
	scroll->page = MAX(box->height - 1, 1);
	if (scroll->selected != NONE) {
		scroll->selected = CLAMP(scroll->selected, 0, rows - 1);
		scroll->top =
			CLAMP(scroll->top, scroll->selected - scroll->page + 1, scroll->selected);
	}
	scroll->top = CLAMP(scroll->top, 0, rows - scroll->page);

	column_set shown = table_fit_answers(table, (size_t)scroll->top, (size_t)scroll->page,
					     box->width, columns);

	fitted.hidden = ~shown;
	fitted.columns = columns;
	table_titles(table, &cells);
	draw_cells(box_line(box), &fitted, shown, &cells, ROLE_HEADING, scroll->column_ends);

	int row = scroll->top;

	for (; row < rows && box->height; row++) {
		cells.count = 0;
		table->row(&fitted, (size_t)row, &cells);
		assert(cells.count <= table->column_count);
		draw_cells(box_line(box), &fitted, shown, &cells,
			   row == scroll->selected ? ROLE_SELECTED : ROLE_PLAIN, NULL);
	}
	return rows - row;
}

#define FULL_ROW_LINES 2

/* Its texts, from the first answer on, if one of those has not had the room in the last drawing. */
static struct line cut_row_in_full(const struct table *table, const struct scroll *scroll)
{
	struct line line = { "" };
	struct cells cells = { 0 };
	bool is_cut = false;

	table->row(table, (size_t)scroll->selected, &cells);
	for (int i = 0, start = scroll->drawn.x; i < cells.count;
	     start = scroll->column_ends[i++]) {
		const char *text = cells.cell[i].text;
		int end = i == cells.count - 1 ? scroll->drawn.x + scroll->drawn.width
					       : scroll->column_ends[i];

		if (table->hidden & COLUMN_BIT(i) || table->columns[i].width > 0 || !*text ||
		    (!line.s[0] && !table->columns[i].is_answer))
			continue;
		say(line, "%s%s", line.s[0] ? "  " : "", text);
		is_cut |= text_width(text) >= end - start;
	}
	return is_cut ? line : (struct line){ "" };
}

/* The first drawing shows what is cut. If it has left no room below, it is wiped. */
void draw_table_in_full(struct box box, const struct table *table, struct scroll *scroll)
{
	struct box rows = box, measure = { .theme = box.theme, .width = box.width };

	draw_table(&rows, table, scroll);
	if (!table->rows || scroll->selected == NONE || box.height <= FULL_ROW_LINES + 1)
		return;

	struct line full = cut_row_in_full(table, scroll);
	int lines = MIN(FULL_ROW_LINES, box_paragraph(&measure, ROLE_PLAIN, 0, " ", full.s));

	if (lines > rows.height) {
		for (struct box wiped = box; wiped.height;) {
			struct pen pen = box_line(&wiped);

			pen_fill(&pen, ROLE_PLAIN, pen.end);
		}
		rows = box_take(&box, box.height - lines);
		draw_table(&rows, table, scroll);
	} else {
		box_take(&box, box.height - lines);
	}
	box_paragraph(&box, ROLE_NOTICE, lines, " ", full.s);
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
	if (rows)
		scroll->kept = 0;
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
