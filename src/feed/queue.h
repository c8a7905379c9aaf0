/* Messages from one thread to another. The sender keeps it bounded, by queue_load(). */
#pragma once

#include <pthread.h>

#include "feed/message.h"

#define QUEUED_EVENTS_MAX 65536

struct queue {
	int fd; /* readable while there are messages */
	pthread_mutex_t lock;
	struct queue_node *first, *last;
	struct traffic load;
};

/* A front end's two ends. It has finished when it sends MSG_END. */
struct port {
	struct queue messages, requests;
	atomic_size_t event_room; /* how many events the front end wants queued at most */
};

bool queue_init(struct queue *queue, struct error *error);
void queue_free(struct queue *queue);
void queue_push(struct queue *queue, struct message *message); /* takes over the caller's hold */
struct message *queue_pop(struct queue *queue);		       /* NULL if it is empty */

struct traffic queue_load(struct queue *queue);
