/* The latest streamed events of all CPUs, in time order and in bounded memory. */
#pragma once

#include "model/events.h"

#define EVENT_LOG_SIZE 32768

struct event_log {
	struct event *events; /* a ring; NULL until the first one comes */
	size_t first, count;
	uint64_t passed; /* that came while it was held, and were not kept */
	bool held;
};

void event_log_add(struct event_log *log, const event_list *events);
void event_log_skip(struct event_log *log, uint64_t events); /* that never came */
/* While held it stays as it is. Letting go leaves a mark for what went by. */
void event_log_hold(struct event_log *log, bool held);
const struct event *event_log_at(const struct event_log *log, size_t index);
void event_log_free(struct event_log *log);
