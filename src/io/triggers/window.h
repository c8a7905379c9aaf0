/* The last so many seconds of messages, in bounded memory. It holds them, and copies nothing. */
#pragma once

#include "feed/message.h"

/* Events have a limit of their own, so that a flood of them cannot push the frames out. */
#define WINDOW_BYTES_MAX (192 << 20)
#define WINDOW_EVENT_BYTES_MAX (64 << 20)

struct window_lane {
	struct window_entry *first, *last;
	size_t bytes;
};

/* Zeroed, it is empty. */
struct window {
	double keep; /* seconds before the latest frame */
	struct window_lane events, others;
	double clock;	   /* the seconds of all frames so far */
	uint64_t serial;   /* of the next message */
	uint64_t left_out; /* events that have had no room since the last of the others */
	bool crowded;	   /* the oldest frame went for want of room, and not for its age */
};

void window_add(struct window *window, struct message *message);
/* Oldest first, and led by a MSG_SKIPPED if events of that time had no room. */
void window_each(const struct window *window, void (*visit)(void *self, struct message *message),
		 void *self);
void window_clear(struct window *window);
