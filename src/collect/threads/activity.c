#include "collect/threads/activity.h"

#include "base/clock.h"

/* A call or a hold that is longer than what is kept has the functions of its end alone. */
#define EVENTS_MAX 500000
#define KEPT_NS (60 * NS_PER_SEC)
#define KEPT_WHEN_BUSY_NS (200 * NS_PER_MS)

struct thread_activity *activity_of(const struct activity *activity, int tid)
{
	return map_find(&activity->threads, &tid);
}

struct thread_activity *activity_begin(struct activity *activity, int tid)
{
	if (!activity->threads.key_size)
		activity->threads = MAP_OF(int, struct thread_activity);
	return map_get(&activity->threads, &tid);
}

/* The shares of one wait come in any order. */
static void add_in_order(thread_event_list *events, const struct thread_event *event)
{
	struct thread_event *place = list_add(NULL, events);

	for (; place > events->v && place[-1].until_ns > event->until_ns; place--)
		*place = place[-1];
	*place = *event;
}

void activity_add(struct activity *activity, const struct thread_event *event)
{
	if (activity->count >= EVENTS_MAX) {
		activity->lost++;
		return;
	}
	activity->count++;
	if (event->kind == THREAD_CALLED) {
		*list_add(NULL, &activity->calls[event->bank % 2]) = *event;
	} else if (event->kind == THREAD_HELD) {
		*list_add(NULL, &activity->holds[event->bank % 2]) = *event;
		add_in_order(&activity_begin(activity, event->waiter)->holds, event);
	} else {
		struct thread_activity *thread = activity_begin(activity, event->tid);

		add_in_order(event->kind == THREAD_SAMPLED ? &thread->samples : &thread->absences,
			     event);
	}
}

/* One that is still being written holds back those after it, unless its writer is far behind. */
void activity_drain(struct activity *activity, const struct control *control)
{
	uint64_t written = __atomic_load_n(&control->thread_events, __ATOMIC_SEQ_CST);

	if (written - activity->taken > THREAD_EVENTS) {
		activity->lost += written - THREAD_EVENTS - activity->taken;
		activity->taken = written - THREAD_EVENTS;
	}
	for (; activity->taken < written; activity->taken++) {
		const struct thread_event *kept = &activity->ring[activity->taken % THREAD_EVENTS];
		uint64_t number = __atomic_load_n(&kept->number, __ATOMIC_SEQ_CST);
		struct thread_event event = *kept;

		__atomic_thread_fence(__ATOMIC_SEQ_CST);
		if (number <= activity->taken && written - activity->taken < THREAD_EVENTS / 2)
			return;
		if (number == activity->taken + 1 &&
		    __atomic_load_n(&kept->number, __ATOMIC_SEQ_CST) == number)
			activity_add(activity, &event);
		else
			activity->lost++;
	}
}

const struct thread_event *activity_after(const thread_event_list *events, uint64_t ns)
{
	size_t low = 0, high = events->n;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (events->v[middle].until_ns > ns)
			high = middle;
		else
			low = middle + 1;
	}
	return events->v ? events->v + low : NULL;
}

struct ageing {
	uint64_t oldest_ns;
	size_t count;
};

static size_t forget_old(thread_event_list *events, uint64_t oldest_ns)
{
	list_keep(event, events, event->until_ns > oldest_ns);
	if (!events->n) {
		free(events->v);
		*events = (thread_event_list){ 0 };
	}
	return events->n;
}

static bool has_recent(void *context, void *value)
{
	struct ageing *ageing = context;
	struct thread_activity *thread = value;
	size_t count = forget_old(&thread->samples, ageing->oldest_ns) +
		       forget_old(&thread->absences, ageing->oldest_ns) +
		       forget_old(&thread->holds, ageing->oldest_ns);

	thread->absent = (struct thread_event){ 0 };
	ageing->count += count;
	return count;
}

void activity_end_frame(struct activity *activity, unsigned bank, uint64_t end)
{
	uint64_t kept_ns = activity->count > EVENTS_MAX / 4 ? KEPT_WHEN_BUSY_NS : KEPT_NS;
	struct ageing ageing = { end - MIN(kept_ns, end) };

	activity->holds[bank].n = activity->calls[bank].n = 0;
	if (activity->threads.count)
		map_keep(&activity->threads, has_recent, &ageing);
	activity->count = ageing.count + activity->calls[!bank].n;
}

void activity_hold_stacks(const struct activity *activity, struct kept_stacks *kept)
{
	size_t cursor = 0;

	for (const struct thread_activity *thread;
	     (thread = map_next(&activity->threads, &cursor));) {
		list_each(event, &thread->samples)
			kept_stacks_hold(kept, event->id);
		list_each(event, &thread->absences)
			kept_stacks_hold(kept, event->id);
	}
}

void activity_free(struct activity *activity)
{
	if (activity->threads.count)
		map_keep(&activity->threads, has_recent, &(struct ageing){ UINT64_MAX });
	map_clear(&activity->threads);
	for (int bank = 0; bank < 2; bank++) {
		free(activity->holds[bank].v);
		free(activity->calls[bank].v);
	}
	*activity = (struct activity){ activity->ring, activity->taken };
}
