/* The report of a run. */
#pragma once

#include "feed/message.h"
#include "report/presentation.h"
#include "stats/why/course.h"
#include "stats/why/phases.h"

struct whole_run {
	const struct header *header;
	const struct evidence *evidence;
	const struct phases *phases;
	const struct course *course;
	const struct summary *summary; /* NULL unless it is of a COMMAND */
	uint64_t skipped;	       /* frames that never came */
};

/* The caller frees it. */
char *run_page_text(const struct whole_run *run, const struct presentation *presentation,
		    size_t *size);
