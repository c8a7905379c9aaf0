/* The series of Prometheus, kept from frame to frame. docs/fleet.md lists the metrics. */
#pragma once

#include <stdint.h>

#include "base/map.h"
#include "base/memory.h"

/*
 * It is known by its address, so it must be static. One whose name ends in _total is a counter, and
 * sums what is noted. Any other is a gauge, and is there only while the last frame has it.
 */
struct metric {
	const char *name, *help; /* the name is without "sampletop_" */
};

/* Zeroed, it is empty. */
struct series_set {
	LIST(struct family) families; /* in the order that they were first noted */
	uint64_t frames;	      /* its owner counts them */
	struct arena labels;
};

#define NO_LABELS "%s", ""

/* The format gives the labels. An unknown value makes no series, and adds nothing to one. */
void series_note(struct series_set *set, const struct metric *metric, double value,
		 const char *format, ...) PRINTF_LIKE(4);
/* For a name that another program chose. Once there are many, new ones are summed as "other". */
void series_note_named(struct series_set *set, const struct metric *metric, double value,
		       const char *kind, const char *name);
void series_write(const struct series_set *set, FILE *out); /* in the text format */
void series_free(struct series_set *set);

struct label {
	char s[128];
};

struct label series_label(const char *text); /* untrusted text, made safe between quotes */
