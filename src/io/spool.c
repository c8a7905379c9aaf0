#include "io/spool.h"

#include "base/clock.h"
#include "base/memory.h"

#define KEEPING_UP_NS (40 * NS_PER_MS) /* less than makes a frame late */

void spool_init(struct spool *spool, spool_writer *write, void *self)
{
	*spool = (struct spool){ .write = write,
				 .self = self,
				 .lock = PTHREAD_MUTEX_INITIALIZER,
				 .changed = PTHREAD_COND_INITIALIZER };
}

/* Called with the lock, which it lets go of meanwhile. */
static void write_first(struct spool *spool)
{
	struct chunk *chunk = spool->first;

	pthread_mutex_unlock(&spool->lock);
	spool->write(spool->self, chunk);
	pthread_mutex_lock(&spool->lock);
	spool->first = chunk->next;
	spool->backlog -= sizeof(*chunk) + chunk->size;
	free(chunk->text);
	message_drop(chunk->message);
	free(chunk);
	pthread_cond_broadcast(&spool->changed);
}

static void *work(void *argument)
{
	struct spool *spool = argument;

	pthread_mutex_lock(&spool->lock);
	while (!spool->quit) {
		if (spool->first)
			write_first(spool);
		else
			pthread_cond_wait(&spool->changed, &spool->lock);
	}
	pthread_mutex_unlock(&spool->lock);
	return NULL;
}

/* Returns whether others were waiting. */
static bool add(struct spool *spool, struct chunk added)
{
	struct chunk *chunk = xcalloc(1, sizeof(*chunk));

	*chunk = added;
	pthread_mutex_lock(&spool->lock);

	bool behind = spool->first;

	*(behind ? &spool->last->next : &spool->first) = chunk;
	spool->last = chunk;
	spool->backlog += sizeof(*chunk) + chunk->size;
	spool->started = spool->started || !pthread_create(&spool->thread, NULL, work, spool);
	if (!spool->started) /* with no thread to be had, late is better than lost */
		write_first(spool);
	pthread_cond_broadcast(&spool->changed);
	pthread_mutex_unlock(&spool->lock);
	return behind;
}

/*
 * Waiting a moment means that a frame on the screen is in the file too, unless the storage is slow.
 */
void spool_put(struct spool *spool, int kind, char *text, size_t size)
{
	if (!add(spool, (struct chunk){ .kind = kind, .text = text, .size = size }))
		spool_wait(spool, clock_now() + KEEPING_UP_NS);
}

void spool_post(struct spool *spool, int kind, struct message *message)
{
	add(spool, (struct chunk){ .kind = kind,
				   .message = message ? message_hold(message) : NULL,
				   .size = message ? message_size(message) : 0 });
}

size_t spool_backlog(struct spool *spool)
{
	pthread_mutex_lock(&spool->lock);

	size_t backlog = spool->backlog;

	pthread_mutex_unlock(&spool->lock);
	return backlog;
}

bool spool_wait(struct spool *spool, uint64_t deadline)
{
	struct timespec limit = clock_timespec(deadline);

	pthread_mutex_lock(&spool->lock);
	while (spool->first &&
	       !pthread_cond_clockwait(&spool->changed, &spool->lock, CLOCK_MONOTONIC, &limit))
		continue;

	bool done = !spool->first;

	pthread_mutex_unlock(&spool->lock);
	return done;
}

void spool_free(struct spool *spool)
{
	if (!spool->started)
		return;
	pthread_mutex_lock(&spool->lock);
	spool->quit = true;
	pthread_cond_broadcast(&spool->changed);
	pthread_mutex_unlock(&spool->lock);
	pthread_join(spool->thread, NULL);
}
