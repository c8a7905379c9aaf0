/* A source of messages that takes requests. All of it runs on the collector's thread. */
#pragma once

#include "feed/message.h"

struct sink {
	void (*send)(struct sink *sink, struct message *message); /* takes over the hold */
	size_t (*room)(struct sink *sink); /* for so many events; with none, wait if you can */
};

struct feed {
	/* Does what is due, and returns when it next wants to be called. */
	uint64_t (*step)(struct feed *feed);
	void (*request)(struct feed *feed, const struct request *request);
	void (*finish)(struct feed *feed); /* sends the last frame */
	void (*close)(struct feed *feed);
	int fds[2]; /* also call step() when one is readable; -1 for none */
	bool finished;
	struct error failure; /* why it finished, if that is an error */
};
