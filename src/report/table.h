/* A table that both the screen and plain text can show. Rows are formatted only when shown. */
#pragma once

#include "base/text.h"
#include "model/frame.h"

#define COLUMNS_MAX 20
#define CELL_SIZE 320

enum tone { TONE_PLAIN, TONE_FAINT, TONE_WARNING };

struct column {
	const char *title;
	int width;	/* negative to align left; the last column takes what is left */
	int drop;	/* on a narrow screen the highest goes first; 0 stays */
	bool keeps_end; /* when it is cut, as a path should */
};

struct cells {
	int count;
	struct {
		char text[CELL_SIZE];
		enum tone tone;
	} cell[COLUMNS_MAX];
};

struct table {
	const char *title;
	const struct column *columns;
	int column_count;
	size_t rows;
	void (*row)(const struct table *table, size_t index, struct cells *out);
	const struct frame *frame;
	const void *data;
	unsigned hidden; /* columns, as a bit mask */
};

#define TABLE(title, columns, rows, row, frame, data) \
	((struct table){ title, columns, (int)COUNT_OF(columns), rows, row, frame, data })

void cell_add(struct cells *cells, const char *format, ...) PRINTF_LIKE(2);
/* Each of these shows unknown as a dash. */
void cell_text(struct cells *cells, const char *text);
void cell_id(struct cells *cells, int id);
void cell_cpu(struct cells *cells, int cpu); /* NONE is "all" */
void cell_percent(struct cells *cells, double value);
void cell_rate(struct cells *cells, const struct frame *frame, uint64_t count);
/* Faint, and with a "~", where the margin is too wide for the figure to mean much. */
void cell_share(struct cells *cells, double value, double margin);
void cell_tone(struct cells *cells, enum tone tone); /* of the last one */

/* The columns that fit in `width`, as a bit mask. */
unsigned table_fit(const struct table *table, int width);
/*
 * Fills `columns` with the table's own, made as wide as `count` rows from `first` need. Numbers
 * always get their room, and text shares what is left of `width`.
 */
void table_widen(const struct table *table, unsigned shown, size_t first, size_t count, int width,
		 struct column *columns);
void table_titles(const struct table *table, struct cells *out);
/* Safe text padded to the column, after one space. The last gets up to `rest`. A cut is marked. */
void table_pad(const struct table *table, int column, const char *text, int rest, char *out,
	       size_t size);
