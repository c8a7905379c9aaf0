#include "stats/event_log.h"

#define OVERLAP_MAX 4096 /* a batch; it bounds the work for an event of any recording */

static struct event *slot(const struct event_log *log, size_t index)
{
	return &log->events[(log->first + index) % EVENT_LOG_SIZE];
}

const struct event *event_log_at(const struct event_log *log, size_t index)
{
	return slot(log, index);
}

/* The event gets a list of targets of its own, as its message will go. */
static void insert(struct event_log *log, struct event event)
{
	size_t targets = event.to.n * sizeof(int);

	if (!log->events)
		log->events = xcalloc(EVENT_LOG_SIZE, sizeof(struct event));
	if (log->count == EVENT_LOG_SIZE) {
		free(slot(log, 0)->to.v);
		log->first = (log->first + 1) % EVENT_LOG_SIZE;
		log->count--;
	}
	event.to.v = targets ? memcpy(xcalloc(1, targets), event.to.v, targets) : NULL;

	size_t place = log->count++;

	/* Batches are sorted, but can overlap by a little. */
	size_t furthest = place - MIN(place, OVERLAP_MAX);

	for (; place > furthest && slot(log, place - 1)->ns > event.ns; place--)
		*slot(log, place) = *slot(log, place - 1);
	*slot(log, place) = event;
}

void event_log_add(struct event_log *log, const event_list *events)
{
	list_each(event, events) {
		if (log->held)
			log->passed += event->kind == EVENT_GAP ? event->lost : 1;
		else
			insert(log, *event);
	}
}

void event_log_hold(struct event_log *log, bool held)
{
	if (!held && log->passed) {
		int64_t ns = log->count ? slot(log, log->count - 1)->ns : 0;

		insert(log,
		       (struct event){
			       .kind = EVENT_GAP, .cpu = NONE, .ns = ns, .lost = log->passed });
		log->passed = 0;
	}
	log->held = held;
}

void event_log_skip(struct event_log *log, uint64_t events)
{
	log->passed += events;
	event_log_hold(log, log->held);
}

void event_log_free(struct event_log *log)
{
	for (size_t i = 0; i < log->count; i++)
		free(slot(log, i)->to.v);
	free(log->events);
	*log = (struct event_log){ 0 };
}
