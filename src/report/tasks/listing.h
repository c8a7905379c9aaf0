/* What the user has chosen for the table of tasks. */
#pragma once

#include "model/filter.h"
#include "report/table.h"

struct listing {
	struct task_filter filter;
	char name[64]; /* part of a name, in any case */
	bool threads, hide_kthreads, reverse, command_line;
	int sort;		     /* a place in task_columns */
	column_set wanted, unwanted; /* the rest show where there is room */
};
