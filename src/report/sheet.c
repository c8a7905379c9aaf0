#include "report/sheet.h"

#include <limits.h>

#define PARAGRAPH_WIDTH 79

void sheet_text(struct sheet *sheet, const char *text)
{
	char safe[2048];

	text_fit_marked(safe, sizeof(safe), text, INT_MAX);
	fputs(safe, sheet->out);
}

void sheet_line(struct sheet *sheet, const char *lead, const char *text)
{
	fputs(lead, sheet->out);
	sheet_text(sheet, text);
	fputc('\n', sheet->out);
}

void sheet_paragraph(struct sheet *sheet, const char *lead, const char *text)
{
	char line[CELL_SIZE];

	for (int indent = 0; *text; indent = 2) {
		text = text_wrap(line, sizeof(line), text,
				 PARAGRAPH_WIDTH - text_width(lead) - indent, true);
		fprintf(sheet->out, "%*s", indent, "");
		sheet_line(sheet, lead, line);
	}
}

static void write_cells(FILE *out, const struct table *table, const struct cells *cells)
{
	char line[COLUMNS_MAX * CELL_SIZE], padded[2 * CELL_SIZE];

	line[0] = 0;
	for (int i = 0; i < table->column_count; i++) {
		struct column wide = table->columns[i];
		/* A table of this column alone; it is that table's last only if it is ours too. */
		struct table one = { .columns = &wide,
				     .column_count = i == table->column_count - 1 ? 1 : 2 };

		if (table->hidden & COLUMN_BIT(i))
			continue;
		/* Nothing is cut here, where there is room. */
		if (wide.width < 0)
			wide.width = -MAX(-wide.width, text_width(cells->cell[i].text));
		table_pad(&one, 0, cells->cell[i].text, CELL_SIZE, padded, sizeof(padded));
		text_append(line, sizeof(line), "%s", padded);
	}
	for (size_t end = strlen(line); end && line[end - 1] == ' ';)
		line[--end] = 0;
	fprintf(out, "%s\n", line);
}

void sheet_table(struct sheet *sheet, struct table table)
{
	struct cells cells;

	table_titles(&table, &cells);
	write_cells(sheet->out, &table, &cells);
	for (size_t i = 0; i < table.rows; i++) {
		cells.count = 0;
		table.row(&table, i, &cells);
		write_cells(sheet->out, &table, &cells);
	}
}

void sheet_titled_table(struct sheet *sheet, struct table table)
{
	fprintf(sheet->out, "\n%s\n", table.title);
	sheet_table(sheet, table);
}
