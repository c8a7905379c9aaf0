#include "report/table.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>

void cell_add(struct cells *cells, const char *format, ...)
{
	va_list args;

	assert(cells->count < COLUMNS_MAX);
	va_start(args, format);
	text_format(cells->cell[cells->count].text, CELL_SIZE, format, args);
	va_end(args);
	cells->cell[cells->count++].tone = TONE_PLAIN;
}

struct line task_in_words(const char *name, int id)
{
	struct line line = { "" };

	say(line, "%s", name);
	if (id != NONE)
		say(line, " (%d)", id);
	return line;
}

const char *joint_before(int item, int count)
{
	return !item ? "" : item == count - 1 ? " and " : ", ";
}

void cell_skip(struct cells *cells)
{
	assert(cells->count < COLUMNS_MAX);
	cells->cell[cells->count].text[0] = 0;
	cells->cell[cells->count++].tone = TONE_PLAIN;
}

void cell_tone(struct cells *cells, enum tone tone)
{
	assert(cells->count > 0);
	cells->cell[cells->count - 1].tone = tone;
}

void cell_text(struct cells *cells, const char *text)
{
	cell_add(cells, "%s", text ? text : "-");
}

void cell_id(struct cells *cells, int id)
{
	if (id == NONE)
		cell_text(cells, NULL);
	else
		cell_add(cells, "%d", id);
}

void cell_cpu(struct cells *cells, int cpu)
{
	if (cpu == NONE)
		cell_text(cells, "all");
	else
		cell_id(cells, cpu);
}

void cell_percent(struct cells *cells, double value)
{
	cell_text(cells, brief_percent(value).s);
}

void cell_rate(struct cells *cells, const struct frame *frame, uint64_t count)
{
	cell_text(cells, brief_count(frame_rate(frame, count)).s);
}

void cell_share(struct cells *cells, double value, bool rough)
{
	cell_add(cells, "%s%s", rough && !isnan(value) ? "~" : "", brief_percent(value).s);
	cell_tone(cells, rough ? TONE_FAINT : TONE_PLAIN);
}

/* The next to be dropped, or NONE. Of equal ones, the rightmost goes first. */
static int least_needed(const struct table *table, column_set shown)
{
	int least = NONE;

	for (int i = 0; i < table->column_count; i++)
		if (shown & COLUMN_BIT(i) && table->columns[i].drop &&
		    (least == NONE || table->columns[i].drop >= table->columns[least].drop))
			least = i;
	return least;
}

static column_set without_least_needed(const struct table *table, column_set shown)
{
	int least = least_needed(table, shown);
	const struct column *column = &table->columns[least];

	if (least && column[-1].has_twin && column[-1].drop == column->drop)
		shown &= ~COLUMN_BIT(least - 1);
	return shown & ~COLUMN_BIT(least);
}

static int width_of(const struct table *table, column_set shown)
{
	int width = 0;

	for (int i = 0; i < table->column_count; i++)
		width += shown & COLUMN_BIT(i) ? 1 + abs(table->columns[i].width) : 0;
	return width;
}

column_set table_fit(const struct table *table, int width)
{
	assert(table->column_count > 0 && table->column_count <= COLUMNS_MAX);

	column_set shown = FIRST_COLUMNS(table->column_count) & ~table->hidden;

	while (width_of(table, shown) > width && least_needed(table, shown) != NONE)
		shown = without_least_needed(table, shown);
	return shown;
}

/* Returns whether an answer is still cut. */
static bool widen(const struct table *table, column_set shown, size_t first, size_t count,
		  int width, struct column *columns)
{
	int needs[COLUMNS_MAX] = { 0 }, spare = width;
	struct cells cells;

	for (size_t row = first; row < MIN(first + count, table->rows); row++) {
		cells.count = 0;
		table->row(table, row, &cells);
		for (int i = 0; i < cells.count; i++)
			needs[i] = MAX(needs[i], text_width(cells.cell[i].text));
	}
	for (int i = 0; i < table->column_count; i++) {
		columns[i] = table->columns[i];
		if (columns[i].width > 0)
			columns[i].width = MAX(columns[i].width, needs[i]);
		spare -= shown & COLUMN_BIT(i) ? 1 + abs(columns[i].width) : 0;
	}

	/* The last column lends what it does not use, down to its title. */
	struct column *last = &columns[table->column_count - 1];
	int used = MAX(MAX(needs[table->column_count - 1], text_width(last->title)), 1);

	if (last->width < -used && shown & COLUMN_BIT(table->column_count - 1)) {
		spare += -last->width - used;
		last->width = -used;
	}
	/* One place at a time, so that a long text cannot starve a short one. */
	for (bool growing = true; growing;) {
		growing = false;
		for (int i = 0; i < table->column_count && spare > 0; i++) {
			if (!(shown & COLUMN_BIT(i)) || needs[i] <= abs(columns[i].width))
				continue;
			columns[i].width--;
			spare--;
			growing = true;
		}
	}
	for (int i = 0; i < table->column_count; i++)
		if (shown & COLUMN_BIT(i) && columns[i].is_answer &&
		    (spare < 0 || needs[i] > abs(columns[i].width)))
			return true;
	return false;
}

void table_widen(const struct table *table, column_set shown, size_t first, size_t count, int width,
		 struct column *columns)
{
	widen(table, shown, first, count, width, columns);
}

column_set table_fit_answers(const struct table *table, size_t first, size_t count, int width,
			     struct column *columns)
{
	column_set shown = table_fit(table, width);
	struct table fitted = *table;

	for (;; shown = without_least_needed(table, shown)) {
		fitted.hidden = ~shown;
		if (!widen(&fitted, shown, first, count, width, columns) ||
		    least_needed(table, shown) == NONE)
			return shown;
	}
}

void table_titles(const struct table *table, struct cells *out)
{
	out->count = 0;
	for (int i = 0; i < table->column_count; i++)
		cell_text(out, table->columns[i].title);
}

void table_pad(const struct table *table, int column, const char *text, int rest, char *out,
	       size_t size)
{
	int width = table->columns[column].width;
	bool open_ended = width < 0 && column == table->column_count - 1;
	char safe[CELL_SIZE + 32];

	/* A number that is too wide pushes its neighbours along: cut short, it would be a lie. */
	int room = open_ended || width > 0 ? rest : -width;
	int used = table->columns[column].keeps_end
			   ? text_fit_end(safe, sizeof(safe), text, room)
			   : (open_ended ? text_fit_words : text_fit_marked)(safe, sizeof(safe),
									     text, room);
	int padding = open_ended ? 0 : MAX(0, abs(width) - used);

	snprintf(out, size, " %*s%s%*s", width > 0 ? padding : 0, "", safe, width < 0 ? padding : 0,
		 "");
}
