/* One function's source as a table, with the share of each line. */
#pragma once

#include "report/stacks.h"

struct source_line {
	int line;	    /* 0 for what is on no known line */
	const char *text;   /* NULL where the file is not at hand */
	const char *source; /* for a line of another file than the listing's, that file */
	struct weight total, own;
};

struct source_listing {
	const struct stack_counts *counts;
	const char *path; /* of the file that has most of the function; NULL if it has no lines */
	LIST(struct source_line) rows;
	size_t hottest; /* the place of that row */
};

const char *source_path(const function_count_list *lines); /* for the listing's `path` */
/* `text` is that file's, which this splits in place, or NULL. */
struct source_listing source_list(const struct stack_counts *counts,
				  const function_count_list *lines, char *text,
				  struct arena *arena);
struct table source_table(const struct source_listing *listing);
uint64_t source_identity(const struct source_line *row); /* as the table has it */
