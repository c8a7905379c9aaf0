/* --folded and --pprof: the stacks of a whole run, summed as it goes and written at its end. */
#pragma once

#include "base/output.h"
#include "feed/message.h"
#include "model/filter.h"
#include "model/stacks/detail.h"

enum { EXPORT_FOLDED, EXPORT_PPROF, EXPORT_FORMATS };

/* With no paths it does nothing. */
struct exports {
	const char
		*paths[EXPORT_FORMATS]; /* NULL for one that is not wanted; - is standard output */
	int of;				/* which stacks; NONE for the first kind that comes */
	const struct task_filter *filter;
	struct stack_detail detail; /* pprof has lines in any case */
	bool overwrite;

	struct output files[EXPORT_FORMATS];
	struct frame_sum sum;
	int64_t began;		/* nanoseconds since 1970 */
	const char *other_kind; /* of stacks that came, and were not wanted */
	uint64_t skipped;	/* frames that never came */
};

bool exports_open(struct exports *exports, struct error *error);
void exports_take(struct exports *exports, const struct message *message);
/*
 * Writes what has been opened, and frees all. With no stacks at all it fails. The files replace old
 * ones only if every one is whole, and if the run has not failed: `error` has no text yet.
 */
bool exports_finish(struct exports *exports, struct error *error);
