#include "feed/queue.h"

#include <errno.h>

#include <sys/eventfd.h>
#include <unistd.h>

struct queue_node {
	struct queue_node *next;
	struct message *message;
};

bool queue_init(struct queue *queue, struct error *error)
{
	*queue = (struct queue){ .fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
				 .lock = PTHREAD_MUTEX_INITIALIZER };
	return queue->fd >= 0 ||
	       fail(error, "cannot make an eventfd: %s; raise ulimit -n", strerror(errno));
}

void queue_free(struct queue *queue)
{
	for (struct message *message; (message = queue_pop(queue));)
		message_drop(message);
	close(queue->fd);
}

/*
 * The descriptor is written only when the queue stops being empty, which saves a system call for
 * each.
 */
void queue_push(struct queue *queue, struct message *message)
{
	struct queue_node *node = xcalloc(1, sizeof(*node));
	struct traffic load = message_traffic(message);

	node->message = message;
	pthread_mutex_lock(&queue->lock);

	bool was_empty = !queue->first;

	*(was_empty ? &queue->first : &queue->last->next) = node;
	queue->last = node;
	queue->load.frames += load.frames;
	queue->load.events += load.events;
	pthread_mutex_unlock(&queue->lock);
	if (was_empty)
		eventfd_write(queue->fd, 1);
}

struct message *queue_pop(struct queue *queue)
{
	struct message *message = NULL;
	eventfd_t ignored;

	pthread_mutex_lock(&queue->lock);

	struct queue_node *node = queue->first;

	if (node) {
		message = node->message;
		queue->first = node->next;
		queue->load.frames -= message_traffic(message).frames;
		queue->load.events -= message_traffic(message).events;
	}
	if (!queue->first)
		eventfd_read(queue->fd, &ignored);
	pthread_mutex_unlock(&queue->lock);
	free(node);
	return message;
}

struct traffic queue_load(struct queue *queue)
{
	pthread_mutex_lock(&queue->lock);

	struct traffic load = queue->load;

	pthread_mutex_unlock(&queue->lock);
	return load;
}
