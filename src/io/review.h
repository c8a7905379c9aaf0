/* The whole run, summed as it goes, for its findings at the end and for the report. */
#pragma once

#include "base/output.h"
#include "feed/queue.h"
#include "io/spool.h"
#include "report/presentation.h"
#include "stats/why/course.h"
#include "stats/why/phases.h"

/* With no path and none of its switches it does nothing. */
struct review {
	const struct presentation *presentation;
	const char *path; /* of --report, or NULL */
	bool overwrite;
	bool concludes; /* with the findings, as --why asks */
	bool has_key;	/* that writes a report of the frames that Why has had */

	struct queue *news;
	struct output file;
	struct spool spool; /* for the key's files */
	struct message *header, *summary;
	struct evidence evidence;
	struct phases phases;
	struct course course;
	uint64_t skipped;
};

void review_init(struct review *review, struct queue *news);
bool review_open(struct review *review, struct error *error);
void review_take(struct review *review, struct message *message);
struct diagnosis review_diagnosis(const struct review *review, struct arena *arena);
struct message *review_findings(const struct review *review); /* NULL unless it concludes */
/* Writes a report under a name of its own, and tells of that as news. */
void review_save(struct review *review);
/* Writes that of --report. It replaces an old one only if `error` has no text yet. */
bool review_finish(struct review *review, struct error *error);
void review_free(struct review *review); /* once its spool has been written */
