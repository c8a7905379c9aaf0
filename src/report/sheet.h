/* A view as plain text, for -b: what each report offers, and what it writes with. */
#pragma once

#include <stdio.h>

#include "feed/recent.h"
#include "report/presentation.h"
#include "stats/findings/finding.h"

struct sheet {
	FILE *out;
	const struct header *header;
	const struct listing *listing;
	const struct recent *recent; /* it ends with the frame; only for the Why view */
	struct stack_detail detail;
	struct arena arena; /* for one frame */
};

/* Who is told of a finding. */
struct audience {
	const struct frame *frame; /* that it was found in */
	bool has_keys; /* that change the measuring; plain text and a replay have none */
	struct arena *arena;
};

struct report {
	const char *name; /* of its view, for --view */
	/* Turns on what only this view needs measured, for a run that starts in it. May be NULL. */
	void (*needs)(struct settings *settings);
	/* Writes what the view shows of one frame, below the status line that all have. */
	void (*write)(struct sheet *sheet, const struct frame *frame);
	/* One or two sentences on a finding that has this view. NULL for a view that has none. */
	const char *(*tell)(const struct finding *finding, struct audience audience);
};

extern const struct report *const reports[VIEW_COUNT]; /* in instruments.c */

bool report_parse_view(const char *text, int *view, struct error *error);
const char *report_finding(const struct finding *finding, struct audience audience);

/* `lead` is our own text, and is written as it is. All else is made safe for a terminal. */
void sheet_text(struct sheet *sheet, const char *text);
void sheet_line(struct sheet *sheet, const char *lead, const char *text);
/* Broken at spaces to fit 80 columns; its further lines are indented more. */
void sheet_paragraph(struct sheet *sheet, const char *lead, const char *text);
void sheet_table(struct sheet *sheet, struct table table);
void sheet_titled_table(struct sheet *sheet, struct table table);
