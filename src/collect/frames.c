#include "collect/frames.h"

#include <unistd.h>

#include "base/clock.h"
#include "collect/bpf/hook_cost.h"
#include "collect/bpf/object.h"
#include "collect/symbols/helper.h"

#define LATE_NS (50 * NS_PER_MS)

static bool is_wanted(const struct running *instrument, const struct settings *settings)
{
	return !instrument->does->wanted || instrument->does->wanted(settings);
}

bool frames_open_wanted(struct frames *frames, const struct settings *settings, struct error *error)
{
	for (size_t place = frames->instruments.n; place--;) {
		struct running *each = &frames->instruments.v[place];

		if (each->open || !is_wanted(each, settings))
			continue;
		each->open = true; /* also if it fails half way, as it must then be closed */
		if (each->does->open && !each->does->open(each->self, &frames->collection, error))
			return false;
	}
	return true;
}

void frames_close_unwanted(struct frames *frames, const struct settings *settings)
{
	list_each(each, &frames->instruments) {
		if (!each->open || is_wanted(each, settings))
			continue;
		if (each->does->close)
			each->does->close(each->self);
		memset(each->self, 0, each->does->size);
		each->open = each->on = false;
	}
}

/* Runs that the kernel skipped, and steps that the guard of bpf/common/locks.bpf.h left out. */
static uint64_t skipped_for_nesting(const struct kernel *kernel)
{
	uint64_t skipped =
		loader_recursion_misses(&kernel->loader) + objects_recursion_misses(kernel);

	for (int cpu = 0; cpu < kernel->machine.cpu_limit; cpu++)
		skipped += __atomic_load_n(&kernel->states[cpu].locks_refused, __ATOMIC_RELAXED);
	return skipped;
}

/* The notice comes as shedding begins, and not again for as long as that goes on. */
static void take_shed(struct frames *frames, const struct reading *reading)
{
	struct kernel *kernel = reading->kernel;
	uint64_t shed = 0;

	for (int cpu = 0; cpu < kernel->machine.cpu_limit; cpu++)
		shed += __atomic_load_n(&kernel->states[cpu].shed, __ATOMIC_RELAXED);
	reading->frame->loss.shed = since_last(&frames->shed, shed);
	if (reading->discarded)
		return;
	if (reading->frame->loss.shed && !frames->shedding)
		kernel->notice = text_sentence(
			"sampletop's hooks would take over a quarter of a CPU, so some events are "
			"only counted, without their record, stack, sender, rival, victim or "
			"counters; lower the rate, or narrow it with -p or the IPI filters");
	frames->shedding = reading->frame->loss.shed;
}

/* All of a frame that belongs to no one instrument. */
static void describe(struct frames *frames, const struct reading *reading)
{
	const struct collection *collection = &frames->collection;
	uint64_t cpu_time = since_last(&frames->cpu_time,
				       clock_read(CLOCK_PROCESS_CPUTIME_ID) + helpers_cpu_time());
	uint64_t grace = MAX(frames_delay_ns(frames) / 10, LATE_NS);
	struct frame *frame = reading->frame;

	frame->seq = frames->seq;
	frame->time = (int64_t)(clock_read(CLOCK_REALTIME) - (clock_now() - reading->end));
	frame->start_ns = (int64_t)(reading->start - reading->origin);
	frame->end_ns = (int64_t)(reading->end - reading->origin);
	frame->seconds = (double)(reading->end - reading->start) / 1e9;
	frame->late = !reading->discarded && reading->end > collection->frame_end + grace;
	frame->settings = settings_copy(reading->arena, &collection->plan.settings);
	frame->loss.switches_unseen = UNKNOWN; /* unless the waits are on */
	frame->cost.pid = getpid();
	frame->cost.monitor_pct = (double)cpu_time / 1e7 / frame->seconds;
	frame->cost.hooks_pct =
		fmin(100, hook_cost_take(&frames->collection.kernel) / 1e7 / frame->seconds);
}

/* The losses that any instrument's programs, or the reading of any table, may have had. */
static void take_losses(struct frames *frames, const struct reading *reading)
{
	struct kernel *kernel = reading->kernel;
	struct frame *frame = reading->frame;

	frame->loss.recursion += since_last(&frames->recursion, skipped_for_nesting(kernel));
	frame->loss.unread = kernel->unread;
	if (kernel->notice.text[0])
		frame->notice = arena_strdup(reading->arena, kernel->notice.text);
	kernel->unread = 0;
	kernel->notice.text[0] = 0;
}

/* Makes a frame of the bank that went quiet at `end`. */
static struct message *read_frame(struct frames *frames, const struct plan *next, uint64_t end,
				  bool partial)
{
	struct collection *collection = &frames->collection;
	struct kernel *kernel = &collection->kernel;
	struct message *message = message_new(MSG_FRAME);
	struct reading reading = {
		.kernel = kernel,
		.sink = collection->sink,
		.bank = !kernel_bank(kernel),
		.origin = collection->origin,
		.start = collection->frame_start,
		.end = end,
		.next = next,
		.discarded = !collection->frame_start,
		.last = collection->ending,
		.frame = &message->frame,
		.arena = &message->arena,
		.scales = xcalloc((size_t)kernel->machine.cpu_limit, sizeof(struct scale)),
	};

	message->frame.partial = partial;
	describe(frames, &reading);
	take_shed(frames, &reading);
	list_each(each, &frames->instruments)
		if (each->on && each->does->read)
			each->does->read(each->self, &reading);
	take_losses(frames, &reading);
	banks_clear(kernel, reading.bank);
	list_each(each, &frames->instruments) {
		if (each->on && each->does->resume)
			each->does->resume(each->self, &reading);
		each->on = each->open;
	}
	free(reading.scales);
	collection->frame_start = end;
	return message;
}

/* Sends the programs to a bank that goes by `next`, and returns when it did so. */
static uint64_t flip(struct frames *frames, const struct plan *next)
{
	struct collection *collection = &frames->collection;

	plan_arm(next, &collection->kernel);
	list_each(each, &frames->instruments)
		if (each->on && each->does->arm)
			each->does->arm(each->self, collection);
	return banks_flip(&collection->kernel);
}

void frames_begin(struct frames *frames)
{
	struct collection *collection = &frames->collection;

	list_each(each, &frames->instruments)
		each->on = each->open;
	collection->origin = flip(frames, &collection->plan);
	message_drop(read_frame(frames, &collection->plan, collection->origin, true));
}

void frames_turn(struct frames *frames, bool partial)
{
	struct collection *collection = &frames->collection;
	const struct plan *next = collection->switching ? &collection->next : &collection->plan;
	struct message *message = read_frame(frames, next, flip(frames, next), partial);

	if (collection->switching) {
		arena_free(&collection->plan.arena);
		collection->plan = collection->next;
		collection->switching = false;
		/* The hooks on IPIs are among these, and go before those of any instrument. */
		if (collection->ending)
			loader_detach(&collection->kernel.loader);
		frames_close_unwanted(frames, &collection->plan.settings);
	}
	frames->seq++;
	collection->sink->send(collection->sink, message);
	list_each(each, &frames->instruments)
		if (each->on && each->does->sent)
			each->does->sent(each->self, collection);
}
