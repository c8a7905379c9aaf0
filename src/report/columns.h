/* The columns of the task table. */
#pragma once

#include "report/rows.h"
#include "report/samples.h"

extern const char *const column_names[];
extern const char *const column_meanings[];

bool task_table_parse_column(const char *text, int *column, struct error *error);
/* "pid,cpu" is those alone, and "+state,-user" changes what is there. */
bool task_table_parse_columns(const char *list, struct listing *listing, struct error *error);
struct line task_table_format_columns(const struct listing *listing);
/* With no `screen`, whose width would choose, the extra columns show only if they are wanted. */
struct table task_table(const task_list *rows, const struct frame *frame,
			const struct listing *listing, bool screen, struct arena *arena);
