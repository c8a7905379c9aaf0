/* One recording, as the seconds of each program, function, wait and span, for comparing it. */
#pragma once

#include "model/stacks/detail.h"
#include "model/summary.h"

#define PROFILE_ROWS_MAX 200000		  /* of one kind; further names share a row */
#define PROFILE_NAME_BYTES_MAX (32 << 20) /* likewise, of all kinds together */
#define PROFILE_OTHERS "(others)"	  /* the name of that row */

/* The last three have bytes where the others have seconds. */
enum {
	DIFF_PROGRAM,
	DIFF_FUNCTION,
	DIFF_WAIT,
	DIFF_SPAN,
	DIFF_DISK,
	DIFF_STALL,
	DIFF_FILE,
	DIFF_SERVER,
	DIFF_GROWTH,
	DIFF_KINDS
};

static inline bool diff_kind_is_bytes(int kind)
{
	return kind >= DIFF_FILE;
}

extern const char *const diff_kind_names[];

struct profile_row {
	const char *name;
	bool kernel;
	double seconds;
	double squares; /* of the lengths of its waits or calls, summed */
	double covered; /* of a span: the seconds for which it was timed */

	/* Of a function. */
	double variance; /* of `seconds` */
	double unread;	 /* the part of those that was sampled before its file had been read */
	uint64_t file;	 /* the hash of that file's name; 0 for none */
	bool unnamed;	 /* it stands for all of that file that has no name */
};

struct profile {
	const char *path;
	struct map rows[DIFF_KINDS]; /* by profile_key() */
	double covered[DIFF_KINDS];  /* the seconds for which that kind was measured */
	double seconds;
	double sample_seconds;	 /* that one sample stands for, on average */
	double sample_weight;	 /* how much longer its functions' samples are, as under a budget */
	struct frame_sum stacks; /* in microseconds, under the names of the rows */

	/* What may make two recordings unlike. */
	const char *host, *kernel, *command; /* the last is NULL unless it is of a COMMAND */
	int cpus, exit_status;
	struct source source;
	uint64_t skipped; /* frames */
	bool damaged;
	uint64_t fingerprint; /* of its frames' times, which only a copy has too */

	struct frame_sum unsettled;	     /* stacks that late names may still change */
	struct map command_rows[DIFF_KINDS]; /* from its summary */
	double samples_due, sampled_seconds;
	double wait_frames, runnable_squares; /* the second of each frame's sum, over its length */
	struct arena arena;
};

void profile_init(struct profile *profile, const char *path);
void profile_add_header(struct profile *profile, const struct header *header);
void profile_add_frame(struct profile *profile, const struct frame *frame);
void profile_add_summary(struct profile *profile, const struct summary *summary);
void profile_finish(struct profile *profile);
void profile_free(struct profile *profile);

uint64_t profile_key(const char *name, bool kernel);
struct profile_row *profile_row_in(struct map *rows, const char *name, bool kernel,
				   struct arena *arena);
struct profile_row *profile_row(struct profile *profile, int kind, const char *name,
				bool kernel); /* or adds it */
struct profile_row *profile_command_row(struct profile *profile, int kind, const char *name);
/* A function's name without what a rebuild changes, as far as that can be told. */
const char *profile_lasting_name(const char *name, const char *file, struct arena *arena);
