/*
 * The columns of the task table. Each is one row of task_columns, and is known by its place there.
 */
#pragma once

#include "report/tasks/listing.h"

/* Only a column that a key or another table picks out needs one of these. */
enum column_id {
	COLUMN_OTHER,
	COLUMN_PID,
	COLUMN_CPU,
	COLUMN_RECEIVED,
	COLUMN_TIME,
	COLUMN_COMMAND
};

/* What a cell is made from. */
struct task_cell {
	const struct task *task;
	double value; /* the column's own, if it has one */
	const struct frame *frame;
	const struct listing *listing;
};

struct task_column {
	const char *name,
		*aliases[2]; /* for --columns, --sort and the config; the title works too */
	enum column_id id;
	struct column layout;
	const char *meaning; /* for the help and the column chooser */
	bool extra;	     /* -b has it only if it is asked for; the screen goes by `drop` */
	bool rising;	     /* it sorts from the least up, as ids and names do */
	bool sampled;	     /* its values have noise, which must not make rows change places */

	/*
	 * One of these two orders the rows. A value is NaN where it is unknown, which sorts last.
	 */
	double (*value)(const struct task *task);
	int (*compare)(const struct task *a, const struct task *b);
	/* Adds exactly one cell. */
	void (*format)(struct cells *out, const struct task_cell *cell);
};

extern const struct task_column task_columns[];
extern const int task_column_count;

int column_place(enum column_id id);
/* Below 0 if `a` comes first, when sorting by the column at `place`. */
int column_compare(int place, const struct task *a, const struct task *b);

bool column_parse(const char *text, int *place, struct error *error);
/* "pid,cpu" is those alone, and "+state,-user" changes what is there. */
bool column_parse_list(const char *list, struct listing *listing, struct error *error);
struct line column_format_list(const struct listing *listing);
