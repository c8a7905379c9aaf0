/* A table that both the screen and plain text can show. Rows are formatted only when shown. */
#pragma once

#include "base/text.h"
#include "model/frame.h"

#define CELL_SIZE 320

/* A sentence, returned by value so that it can stand in an argument list. */
struct line {
	char s[CELL_SIZE];
};

#define say(line, ...) text_append((line).s, sizeof((line).s), __VA_ARGS__)

/* "cc1 (5120)", or the name alone where `id` is NONE. */
struct line task_in_words(const char *name, int id);
/* What stands before an item of a list in a sentence: nothing, ", " or " and ". */
const char *joint_before(int item, int count);

/* Some columns of a table, by their places. */
typedef uint64_t column_set;

#define COLUMNS_MAX 64
#define COLUMN_BIT(place) ((column_set)1 << (place))
#define FIRST_COLUMNS(count) (~(column_set)0 >> (COLUMNS_MAX - (count)))

enum tone { TONE_PLAIN, TONE_FAINT, TONE_WARNING, TONE_TOTAL };

struct column {
	const char *title;
	int width;	/* negative to align left; the last column takes what is left */
	int drop;	/* on a narrow screen the highest goes first; 0 stays */
	bool keeps_end; /* when it is cut, as a path should */
	bool has_twin;	/* it is dropped together with the next column, if their `drop` is equal */
	bool is_answer; /* other columns are dropped sooner than its text is cut */
};

/* One row, formatted. */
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
	/* Adds a cell for each column, hidden or not. It may use `frame` and `data`. */
	void (*row)(const struct table *table, size_t index, struct cells *out);
	const struct frame *frame;
	const void *data;
	/* Where rows change places: what the selection stays with. Never 0. May be NULL. */
	uint64_t (*identity)(const struct table *table, size_t index);
	column_set hidden; /* `row` may leave their cells empty */
};

#define TABLE(title, columns, rows, row, frame, data) \
	((struct table){ title, columns, (int)COUNT_OF(columns), rows, row, frame, data })

void cell_skip(struct cells *cells); /* an empty one */
void cell_add(struct cells *cells, const char *format, ...) PRINTF_LIKE(2);
/* Each of these shows unknown as a dash. */
void cell_text(struct cells *cells, const char *text);
void cell_id(struct cells *cells, int id);
void cell_cpu(struct cells *cells, int cpu); /* NONE is "all" */
void cell_percent(struct cells *cells, double value);
void cell_rate(struct cells *cells, const struct frame *frame, uint64_t count);
/* Faint, and with a "~", if it is `rough`: it rests on few samples. */
void cell_share(struct cells *cells, double value, bool rough);
void cell_tone(struct cells *cells, enum tone tone); /* of the last one */

/* The columns that fit in `width`. */
column_set table_fit(const struct table *table, int width);
/*
 * Fills `columns` with the table's own, made as wide as `count` rows from `first` need. Numbers
 * always get their room, and text shares what is left of `width`.
 */
void table_widen(const struct table *table, column_set shown, size_t first, size_t count, int width,
		 struct column *columns);
/*
 * table_fit() and table_widen() in one. It goes on dropping columns for as long as the text of one
 * that `is_answer` would be cut.
 */
column_set table_fit_answers(const struct table *table, size_t first, size_t count, int width,
			     struct column *columns);
void table_titles(const struct table *table, struct cells *out);
/* Safe text padded to the column, after one space. The last gets up to `rest`. A cut is marked. */
void table_pad(const struct table *table, int column, const char *text, int rest, char *out,
	       size_t size);
