/* The files of snapshots, within their caps. A thread of their own makes the text and writes it. */
#pragma once

#include "feed/queue.h"
#include "io/record_file.h"
#include "io/spool.h"
#include "io/triggers/window.h"
#include "model/filter.h"

struct snapshot_setup {
	const char *folder; /* NULL to write none */
	bool as_owner;	    /* the config has named it, which under sudo must not speak for root */
	bool compress;
	int count_max;
	uint64_t bytes_max; /* of all together */
};

struct snapshots {
	struct snapshot_setup setup;
	struct queue *news; /* gets notes of failures */
	bool patient;	    /* it waits for the storage, as there is no time to keep */
	struct spool spool;
	bool open;
	unsigned begun;
	struct traffic skipped; /* for want of room in the backlog, and not yet told in the file */
	atomic_uint lost;	/* were begun, and have left no file */
	atomic_bool full;	/* the cap on bytes has been reached */

	/* These are the spool's. */
	struct record_file file;
	uint64_t bytes;		/* in the files that are closed */
	struct message *header; /* of the open one */
	bool has_frame, has_firing, lacks_start;
};

void snapshots_init(struct snapshots *snapshots, const struct snapshot_setup *setup,
		    struct queue *news);
/* Makes the folder if it is missing, and says early if it cannot be written. */
bool snapshots_prepare(const struct snapshots *snapshots, struct error *error);
/* The path that the next would have; or NULL, with why there can be none. */
const char *snapshots_name(struct snapshots *snapshots, int64_t time, struct arena *arena,
			   struct error *why);
/* With all that is in the window. `firing` has the path. */
void snapshots_begin(struct snapshots *snapshots, const struct header *header,
		     const struct window *window, const struct task_filter *filter,
		     struct message *firing);
void snapshots_add(struct snapshots *snapshots, struct message *message); /* if one is open */
void snapshots_end(struct snapshots *snapshots);			  /* likewise */
void snapshots_free(struct snapshots *snapshots); /* once its spool has written all */
