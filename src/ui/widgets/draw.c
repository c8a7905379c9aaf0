#include "ui/widgets/draw.h"

#include <langinfo.h>
#include <stdarg.h>

#include "report/samples.h"

struct box box_take(struct box *box, int lines)
{
	struct box part = *box;

	part.height = CLAMP(lines, 0, box->height);
	box->y += part.height;
	box->height -= part.height;
	return part;
}

struct box box_take_left(struct box *box, int columns)
{
	struct box part = *box;

	part.width = CLAMP(columns, 0, box->width);
	box->x += part.width;
	box->width -= part.width;
	return part;
}

struct pen box_line(struct box *box)
{
	struct box line = box_take(box, 1);

	return (struct pen){ line.theme, line.y, line.x, line.x + (line.height ? line.width : 0) };
}

int box_paragraph(struct box *box, enum role role, int lines, const char *lead, const char *text)
{
	int indent = text_width(lead), needed = 0;
	char line[CELL_SIZE];

	for (; *text; needed++) {
		const char *rest = text;

		text = text_wrap(line, sizeof(line), text, MIN(box->width - indent, CELL_SIZE - 64),
				 needed < lines - 1);
		if (needed < lines) {
			struct pen pen = box_line(box);

			/* The last line gets all the rest, so that the pen marks what is cut. */
			pen_printf(&pen, role, "%*s%s", indent, needed ? "" : lead,
				   needed == lines - 1 || !box->height ? rest : line);
		}
	}
	return needed;
}

void pen_text(struct pen *pen, enum role role, const char *text)
{
	char safe[2048];
	int width = text_fit_marked(safe, sizeof(safe), text, pen->end - pen->x);

	if (width <= 0)
		return;
	attrset((int)pen->theme->applied[role]);
	mvaddstr(pen->y, pen->x, safe);
	pen->x += width;
}

void pen_printf(struct pen *pen, enum role role, const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	text_format(text, sizeof(text), format, args);
	va_end(args);
	pen_text(pen, role, text);
}

void pen_fill(struct pen *pen, enum role role, int until)
{
	until = MIN(until, pen->end);
	if (until <= pen->x)
		return;
	mvhline(pen->y, pen->x, ' ' | pen->theme->applied[role], until - pen->x);
	pen->x = until;
}

void pen_right(struct pen *pen, enum role role, const char *text)
{
	int start = pen->end - text_width(text) - 1;

	if (start <= pen->x)
		return;
	pen->x = start;
	pen_text(pen, role, text);
}

static bool unicode(void)
{
	return !strcmp(nl_langinfo(CODESET), "UTF-8");
}

/* Each class has a glyph of its own, so that colour is never all that tells them apart. */
void pen_bar(struct pen *pen, const struct shares *shares, int width)
{
	const struct {
		double pct;
		enum role role;
		const char *glyph, *ascii;
	} parts[] = {
		{ shares->pct[CLASS_USER], ROLE_USER, "█", "#" },
		{ shares->pct[CLASS_GUEST], ROLE_GUEST, "▓", "g" },
		{ shares->pct[CLASS_KERNEL], ROLE_KERNEL, "▒", "=" },
		{ shares->pct[CLASS_SOFTIRQ], ROLE_SOFTIRQ, "░", "s" },
		{ shares->unseen, ROLE_UNSEEN, "?", "?" },
	};
	int start = pen->x, drawn = 0;
	double sum = 0;

	for (size_t i = 0; i < COUNT_OF(parts); i++)
		for (sum += parts[i].pct; drawn < fmin(round(sum * width / 100), width); drawn++)
			pen_text(pen, parts[i].role, unicode() ? parts[i].glyph : parts[i].ascii);
	pen_fill(pen, ROLE_PLAIN, start + width);
}

const char *glyph_level(double share)
{
	static const char *const blocks[] = { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	static const char *const ascii[] = { " ", "_", ".", ".", ":", ":", "+", "+", "#" };

	return (unicode() ? blocks : ascii)[(int)CLAMP(round(share * 8), 0, 8)];
}

const char *glyph_shade(double share)
{
	static const char *const blocks[] = { "·", "░", "▒", "▓", "█" };
	static const char *const ascii[] = { ".", ":", "+", "*", "#" };

	return (unicode() ? blocks : ascii)[(int)CLAMP(ceil(share * 4), 0, 4)];
}

static void draw_series(struct box box, const struct history *history, struct subject subject,
			bool kernel, double top)
{
	for (int row = box.height - 1; row >= 0; row--) {
		struct pen pen = box_line(&box);

		pen_printf(&pen, ROLE_FAINT, " %-5s", row ? "" : kernel ? "kern" : "user");
		for (int age = pen.end - pen.x - 2; age >= 0; age--) {
			const struct point *point = history_point(history, (size_t)age);
			struct level level =
				point ? point_level(point, subject) : (struct level){ 0 };
			double value = kernel ? level.kernel : level.user;

			pen_text(&pen, kernel ? ROLE_KERNEL : ROLE_USER,
				 isnan(value) ? row ? " " : "-" : glyph_level(value / top - row));
		}
	}
}

static void draw_switches(struct pen pen, const struct history *history, double top)
{
	int start = pen.x + 6, end = pen.end - 1, label_end = end + 1;

	pen_printf(&pen, ROLE_FAINT, " %.0f%%", top);
	for (int age = 0; end - 1 - age >= start; age++) {
		const struct point *point = history_point(history, (size_t)age);
		const struct point *before = history_point(history, (size_t)age + 1);
		struct pen label = { pen.theme, pen.y, end - 1 - age, label_end };

		if (!point || (before && source_equal(before->source, point->source)))
			continue;
		struct line name = report_source(point->source);

		/* With no room behind it, the name goes in front of the mark. */
		if (label.x + text_width(name.s) >= label_end && label_end == end + 1 &&
		    label.x - text_width(name.s) - 1 >= start) {
			label_end = label.x -= text_width(name.s) + 1;
			pen_printf(&label, ROLE_NOTICE, "%s>|", name.s);
		} else {
			label_end = label.x;
			pen_printf(&label, ROLE_NOTICE, "|%s", name.s);
		}
	}
}

void draw_history(struct box box, const struct history *history, struct subject subject)
{
	int lines = (box.height - 1) / 2;
	double top = 100;

	if (lines < 1)
		return;
	for (int age = 0; age < box.width && history_point(history, (size_t)age); age++) {
		struct level level = point_level(history_point(history, (size_t)age), subject);

		top = fmax(top, 100 * ceil(fmaxf(level.user, level.kernel) / 100 - 0.05));
	}
	draw_switches(box_line(&box), history, top);
	draw_series(box_take(&box, lines), history, subject, false, top / lines);
	draw_series(box_take(&box, lines), history, subject, true, top / lines);
}

void scroll_by(struct scroll *scroll, int rows)
{
	int *place = scroll->selected == NONE ? &scroll->top : &scroll->selected;

	*place = CLAMP(*place + rows, 0, INT32_MAX / 4);
}

static void draw_cells(struct pen pen, const struct table *table, unsigned shown,
		       const struct cells *cells, enum role whole, int *ends)
{
	static const enum role roles[] = { ROLE_PLAIN, ROLE_FAINT, ROLE_WARNING };
	char padded[2 * CELL_SIZE];

	for (int i = 0; i < cells->count; i++) {
		if (shown & 1U << i) {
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
		   unicode() ? rising ? "▴" : "▾"
		   : rising  ? "^"
			     : "v",
		   title);
}

bool box_has(struct box box, int y, int x)
{
	return y >= box.y && y < box.y + box.height && x >= box.x && x < box.x + box.width;
}

int draw_table(struct box *box, const struct table *table, struct scroll *scroll)
{
	struct scroll fixed = { .selected = NONE };
	unsigned shown = table_fit(table, box->width);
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
	table_widen(table, shown, (size_t)scroll->top, (size_t)scroll->page, box->width, columns);
	fitted.columns = columns;
	table_titles(table, &cells);
	draw_cells(box_line(box), &fitted, shown, &cells, ROLE_HEADING, scroll->column_ends);

	int row = scroll->top;

	for (; row < rows && box->height; row++) {
		cells.count = 0;
		table->row(table, (size_t)row, &cells);
		draw_cells(box_line(box), &fitted, shown, &cells,
			   row == scroll->selected ? ROLE_SELECTED : ROLE_PLAIN, NULL);
	}
	return rows - row;
}
