#include "io/triggers/window.h"

struct window_entry {
	struct window_entry *next;
	struct message *message;
	uint64_t serial;
	double clock;	   /* at the start of its frame */
	uint64_t left_out; /* the events before it that had no room */
};

static void drop_first(struct window_lane *lane)
{
	struct window_entry *entry = lane->first;

	lane->first = entry->next;
	lane->bytes -= message_size(entry->message);
	message_drop(entry->message);
	free(entry);
}

/* Whole frames go, with their events, as long as the rest still reaches back to `start`. */
static void drop_outdated(struct window *window, double start)
{
	struct window_lane *others = &window->others, *events = &window->events;

	while (others->first->next && others->first->next->clock <= start) {
		drop_first(others);
		window->crowded = false;
	}
	while (events->first && events->first->clock < others->first->clock)
		drop_first(events);
}

/* They are counted with the message that followed them, and so are forgotten when that is. */
static void leave_out_events(struct window *window)
{
	const struct window_entry *oldest = window->events.first;
	struct window_entry *next = window->others.first;

	while (next && next->serial < oldest->serial)
		next = next->next;
	*(next ? &next->left_out : &window->left_out) += oldest->message->events.n;
	drop_first(&window->events);
}

void window_add(struct window *window, struct message *message)
{
	struct window_lane *lane = message->type == MSG_EVENTS ? &window->events : &window->others;
	struct window_entry *entry = xcalloc(1, sizeof(*entry));

	*entry = (struct window_entry){ .message = message_hold(message),
					.serial = window->serial++,
					.clock = window->clock };
	*(lane->first ? &lane->last->next : &lane->first) = entry;
	lane->last = entry;
	lane->bytes += message_size(message);
	if (lane == &window->others) {
		entry->left_out = window->left_out;
		window->left_out = 0;
	}
	if (message->type == MSG_FRAME) {
		drop_outdated(window, window->clock - window->keep);
		window->clock += message->frame.seconds;
	}
	while (window->events.bytes > WINDOW_EVENT_BYTES_MAX)
		leave_out_events(window);
	while (window->others.bytes > WINDOW_BYTES_MAX &&
	       window->others.first != window->others.last) {
		drop_first(&window->others);
		window->crowded = true;
	}
}

void window_each(const struct window *window, void (*visit)(void *self, struct message *message),
		 void *self)
{
	const struct window_entry *events = window->events.first, *others = window->others.first;
	struct message *skipped = message_new(MSG_SKIPPED);

	for (const struct window_entry *entry = others; entry; entry = entry->next)
		skipped->skipped.events += entry->left_out;
	if (skipped->skipped.events)
		visit(self, skipped);
	message_drop(skipped);
	while (events || others) {
		const struct window_entry **next =
			!others || (events && events->serial < others->serial) ? &events : &others;

		visit(self, (*next)->message);
		*next = (*next)->next;
	}
}

void window_clear(struct window *window)
{
	while (window->events.first)
		drop_first(&window->events);
	while (window->others.first)
		drop_first(&window->others);
	*window = (struct window){ .keep = window->keep };
}
