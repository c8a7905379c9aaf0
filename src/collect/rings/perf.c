#include "collect/rings/perf.h"

#include <linux/perf_event.h>
#include <unistd.h>

#include "base/text.h"
#include "collect/spans/counters.h"

static void name_event(const struct found_ring *event, char *out, size_t size)
{
	const char *usual = counters_name(event->type, event->config);

	if (usual)
		text_copy(out, size, usual);
	else if (event->name[0])
		text_copy(out, size, event->name);
	else
		snprintf(out, size, "type %u config %#llx", event->type, event->config);
}

static bool is_software(const struct found_ring *event, uint64_t config)
{
	return event->type == PERF_TYPE_SOFTWARE && event->config == config;
}

/* Sets the mode, and where it is known, how many hits and samples the count stands for. */
static void interpret(const struct found_ring *event, struct ring_reading *reading, char *mode,
		      size_t size)
{
	bool timer = is_software(event, PERF_COUNT_SW_CPU_CLOCK) ||
		     is_software(event, PERF_COUNT_SW_TASK_CLOCK);
	bool output = is_software(event, PERF_COUNT_SW_BPF_OUTPUT);
	/* The sched_stat tracepoints count nanoseconds, not hits. */
	bool counted =
		!event->count_partial && !output && strncmp(event->name, "sched_stat_", 11) != 0;
	bool in_hits = event->type == PERF_TYPE_SOFTWARE || event->name[0];

	reading->mode = mode;
	if (is_software(event, PERF_COUNT_SW_DUMMY) || !event->period)
		reading->mode = NULL;
	else if (timer || event->by_frequency)
		snprintf(mode, size, "samples at %.0f Hz",
			 event->by_frequency ? (double)event->period : 1e9 / (double)event->period);
	else if (event->period == 1)
		text_copy(mode, size, "records every event");
	else
		snprintf(mode, size, "samples 1 in %llu", event->period);
	reading->counters.produced = !reading->mode && !output ? 0
				     : counted && !event->by_frequency
					     ? event->count / event->period
					     : UNKNOWN;
	reading->hits = counted && in_hits && !timer ? event->count : reading->counters.produced;
}

void perf_note_event(struct ring_tracker *tracker, const struct found_ring *event,
		     const struct holder *holder, bool first_of_buffer)
{
	uint64_t size = event->size * (uint64_t)sysconf(_SC_PAGESIZE);
	char id[32], name[sizeof(event->name)], mode[48];
	struct ring_reading reading = {
		.kind = RING_PERF,
		.pid = holder->pid,
		.id = id,
		.name = holder->comm,
		.comm = holder->comm,
		.reader_stopped = holder->stopped,
		.part = event->id,
		.cpu = event->cpu,
		.event = name,
		.size = first_of_buffer ? size : 0,
		.used = event->overwrites ? UNKNOWN : event->head - event->tail,
		.counters = { .delivered = UNKNOWN,
			      .dropped = event->overwrites ? UNKNOWN : event->lost,
			      .overwritten = event->overwrites ? UNKNOWN : 0 },
	};

	/* A ring that is written backwards counts its head down from zero. */
	if (first_of_buffer)
		reading.counters.bytes = (int64_t)event->head < 0 ? -event->head : event->head;
	snprintf(id, sizeof(id), "perf:%d", holder->pid);
	name_event(event, name, sizeof(name));
	interpret(event, &reading, mode, sizeof(mode));
	if (event->overwrites && reading.mode)
		text_append(mode, sizeof(mode), ", overwriting");
	tracker_note(tracker, &reading);
}
