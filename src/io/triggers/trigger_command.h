/* The command of --on-trigger. A thread of its own runs it, for one firing at a time. */
#pragma once

#include "feed/queue.h"
#include "io/spool.h"

struct trigger_command {
	const char *command; /* NULL for none */
	bool muted;	     /* its output would spoil a screen */
	struct queue *news;  /* gets notes of failures */
	struct spool *files; /* that is writing the snapshot, which the command may want to read */
	struct spool spool;
	atomic_uint waiting; /* firings, with the one whose command runs */
	atomic_bool leaving;
	uint64_t skipped; /* firings for which it did not run */
};

void trigger_command_init(struct trigger_command *trigger_command, const char *command, bool muted,
			  struct spool *files, struct queue *news);
void trigger_command_start(struct trigger_command *trigger_command,
			   struct message *firing); /* it never waits */
/* Gives the commands a little time. One that still runs then is left running, and that is said. */
void trigger_command_finish(struct trigger_command *trigger_command);
