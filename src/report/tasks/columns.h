/*
 * The columns of the task table. Each is one row of task_columns, and is known by its place there.
 */
#pragma once

#include "report/tasks/entry.h"
#include "report/tasks/listing.h"

/* Only a column that a key or another table picks out needs one of these. */
enum column_id {
	COLUMN_OTHER,
	COLUMN_PID,
	COLUMN_CPU,
	COLUMN_MARGIN,
	COLUMN_RESIDENT,
	COLUMN_RECEIVED,
	COLUMN_TIME,
	COLUMN_COMMAND
};

/* What a cell is made from. */
struct task_cell {
	const struct task_entry *entry;
	double value; /* the column's own, if it has one */
	const struct frame *frame;
	bool on_screen;
};

struct task_column {
	const char *name,
		*aliases[2]; /* for --columns, --sort and the config; the title works too */
	enum column_id id;
	struct column layout;
	int screen_width;	 /* if it is less there, where a column grows as its figures need */
	struct column on_screen; /* if that has another title than -b, which must keep its own */
	const char *meaning;	 /* for the help and the column chooser */
	bool extra;		 /* -b has it only if it is asked for; the screen goes by `drop` */
	bool rising;		 /* it sorts from the least up, as ids and names do */
	bool of_memory;
	size_t needs; /* the SETTING() of an instrument without which it is empty, or 0 */
	unsigned useless_in, needed_in; /* groupings, as bit masks */

	/*
	 * One of these two orders the rows. A value is NaN where it is unknown, which sorts last.
	 */
	double (*value)(const struct task_entry *entry);
	int (*compare)(const struct task_entry *a, const struct task_entry *b);
	/* Adds exactly one cell. */
	void (*format)(struct cells *out, const struct task_cell *cell);
};

extern const struct task_column task_columns[];
extern const int task_column_count;

int column_place(enum column_id id);
/* For qsort_r() of entries, with the listing that says how. */
int column_order(const void *left, const void *right, void *listing);

bool column_parse(const char *text, int *place, struct error *error);
/* "pid,cpu" is those alone, and "+state,-user" changes what is there. */
bool column_parse_list(const char *list, struct listing *listing, struct error *error);
struct line column_format_list(const struct listing *listing);
/* Turns on the instruments of the columns that are asked for. */
void columns_need(const struct listing *listing, struct settings *settings);
