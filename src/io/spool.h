/* Text on its way to storage that may be slow. A thread of its own does the writing. */
#pragma once

#include <pthread.h>

#include "feed/message.h"

struct chunk {
	int kind; /* the writer's own */
	char *text;
	struct message *message; /* in place of text, for the writer to make that of it */
	size_t size;
	struct chunk *next;
};

typedef void spool_writer(void *self, const struct chunk *chunk);

struct spool {
	spool_writer *write;
	void *self;

	pthread_t thread; /* started by the first chunk */
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct chunk *first, *last; /* the first is being written */
	size_t backlog;		    /* in bytes, with the chunks' own */
	bool started, quit;
};

void spool_init(struct spool *spool, spool_writer *write, void *self);
/* Takes over `text`. While the storage keeps up, it has been written when this returns. */
void spool_put(struct spool *spool, int kind, char *text, size_t size);
/* Holds `message`, which may be NULL, and never waits. */
void spool_post(struct spool *spool, int kind, struct message *message);
size_t spool_backlog(struct spool *spool);
bool spool_wait(struct spool *spool, uint64_t deadline); /* whether all has been written */
void spool_free(struct spool *spool);			 /* once it has */
