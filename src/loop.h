/* The collector's loop: it drives a feed and hands its messages to files and one front end. */
#pragma once

#include "feed/feed.h"
#include "feed/queue.h"
#include "io/export/export.h"
#include "io/recorder.h"
#include "io/review.h"
#include "io/textfile.h"
#include "io/triggers/trigger_monitor.h"

/* Either `run`, on a thread of its own, or `take`, in the loop itself. */
struct front {
	void *self;
	void (*run)(void *self, struct port *port); /* until MSG_END, or until it wants to stop */
	bool (*take)(void *self, struct message *message); /* false to stop */
	bool (*has_failed)(void *self); /* so that no more frames are to be kept; may be NULL */
	void (*rescue)(void); /* puts things right if `run` is stuck at exit; may be NULL */
};

struct loop {
	struct sink sink;
	struct front front;
	struct port port;
	int stop_fd;	 /* ends the run when it is readable; -1 for none */
	int forward_pid; /* gets SIGTERM and SIGHUP in our place; 0 for none */
	struct recorder recorder;
	struct textfile *textfile;		 /* NULL for none */
	struct trigger_monitor *trigger_monitor; /* NULL in a replay that it does not search */
	struct queue news;			 /* from the threads of those three */
	struct exports exports;
	struct review review;
	bool only_files;  /* nothing else is written, so it ends with their failure */
	bool needs_files; /* it goes on after their failure, but cannot end well */
	bool suspends;	  /* at Ctrl-Z, as the front end does not */

	int source; /* of the last frame */
	struct traffic skipped;
	struct error failure;
	bool front_done, finishing, signalled;
	bool refused; /* a trigger, at the header; nothing is passed on from then */
	bool fired;
	bool own_request; /* the feed is answering the loop, not the front end */
};

bool loop_init(struct loop *loop, struct error *error);
/* Call before any thread starts. From then on signals arrive only through descriptors. */
void loop_block_signals(const struct loop *loop);
/* Once a feed has chosen our CPUs. From then on SIGINT and SIGTERM end it, come what may. */
void loop_watch_signals(void);
bool loop_run(struct loop *loop, struct feed *feed, struct error *error);
/*
 * Waits until the files are written, and returns whether the run can count as a success. If a
 * signal comes and they make no headway, it says so and ends the process with `status`.
 */
bool loop_finish_files(struct loop *loop, int status);
void loop_free(struct loop *loop);
