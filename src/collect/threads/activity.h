/* What threads have done lately, from the ring of bpf/common/thread_events.h, by thread and time.
 */
#pragma once

#include "collect/bpf/kernel.h"
#include "collect/stacks/kept_stacks.h"

#include "bpf/common/thread_events.h"

typedef LIST(struct thread_event) thread_event_list;

/* Each list is in the order in which its events have ended. */
struct thread_activity {
	thread_event_list samples, absences;
	thread_event_list holds;    /* that it has waited through */
	struct thread_event absent; /* which goes on at the end of the frame; else zeroed */
};

/* Zeroed but for the ring, it is empty. */
struct activity {
	const struct thread_event *ring;      /* the programs' own memory */
	uint64_t taken;			      /* of the ring's events, ever */
	struct map threads;		      /* by tid */
	thread_event_list holds[2], calls[2]; /* by bank, since that was last read */
	size_t count;
	uint64_t lost; /* since the caller last took this */
};

void activity_drain(struct activity *activity, const struct control *control);
void activity_add(struct activity *activity, const struct thread_event *event);
struct thread_activity *activity_of(const struct activity *activity, int tid); /* or NULL */
struct thread_activity *activity_begin(struct activity *activity, int tid);
/* The first that ends after that time, or the end of the list. */
const struct thread_event *activity_after(const thread_event_list *events, uint64_t ns);
/* Once the frame of that bank is whole: forgets what is old. */
void activity_end_frame(struct activity *activity, unsigned bank, uint64_t end);
void activity_hold_stacks(const struct activity *activity, struct kept_stacks *kept);
void activity_free(struct activity *activity);

/* Over the events that end after `from` and begin before `until`. */
#define activity_each(event, events, from, until)                             \
	for (const struct thread_event *event = activity_after(events, from); \
	     event && event < (events)->v + (events)->n && event->from_ns < (until); event++)
