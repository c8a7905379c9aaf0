#include "collect/live.h"

#include <assert.h>
#include <errno.h>
#include <malloc.h>
#include <sched.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "collect/bpf/access.h"
#include "collect/bpf/hook_cost.h"
#include "collect/bpf/object.h"
#include "collect/frames.h"
#include "collect/why.h"
#include "feed/aids.h"
#include "feed/settings.h"

struct live {
	struct feed feed;
	struct frames frames;
	uint64_t full_frames;
};

static struct message *make_header(const struct collection *collection)
{
	struct message *message = message_new(MSG_HEADER);
	struct header *header = &message->header;

	header->format = FORMAT;
	header->version = PACKAGE_VERSION;
	header->start = (int64_t)(clock_read(CLOCK_REALTIME) - (clock_now() - collection->origin));
	header->start_monotonic = (double)collection->origin / 1e9;
	if (collection->notice.text[0])
		header->notice = arena_strdup(&message->arena, collection->notice.text);
	machine_describe(&collection->kernel.machine, header, &message->arena);
	for (int i = 0; i < FEATURE_COUNT; i++) {
		header->features[i] = collection->kernel.features[i];
		header->features[i].why = arena_strdup(&message->arena, header->features[i].why);
	}
	return message;
}

static void begin(struct frames *frames)
{
	struct collection *collection = &frames->collection;
	double first_delay = collection->setup.first_delay;

	frames_begin(frames);
	collection->frame_end =
		collection->origin +
		(first_delay > 0 ? (uint64_t)(first_delay * 1e9) : frames_delay_ns(frames));
	collection->sink->send(collection->sink, make_header(collection));
}

/* The last flip is to a bank in which nothing is measured. */
static void end_last_frame(struct live *live, bool partial)
{
	struct collection *collection = &live->frames.collection;

	collection_switch_to(collection, &(struct plan){ .source.name = SOURCE_NONE });
	collection->ending = true;
	frames_turn(&live->frames, partial);
	live->feed.finished = true;
}

static void end_frame_on_timer(struct live *live)
{
	struct collection *collection = &live->frames.collection;
	bool partial = !live->frames.seq && collection->setup.first_delay > 0;
	uint64_t delay = frames_delay_ns(&live->frames);

	if (!partial && ++live->full_frames == collection->setup.frames) {
		end_last_frame(live, false);
		return;
	}
	frames_turn(&live->frames, partial);
	/* Keep the beat, unless we were held up: then the next frame gets its whole length. */
	if (collection->frame_start > collection->frame_end + delay / 10)
		collection->frame_end = collection->frame_start;
	collection->frame_end += delay;
}

/* Carries out the switch that an instrument has asked for. If that fails, nothing changes. */
static bool end_frame_early(struct frames *frames, struct error *error)
{
	struct collection *collection = &frames->collection;

	if (!frames_open_wanted(frames, &collection->next.settings, error)) {
		frames_close_unwanted(frames, &collection->plan.settings);
		arena_free(&collection->next.arena);
		collection->switching = false;
		return false;
	}
	frames_turn(frames, true);
	collection->frame_end = collection->frame_start + frames_delay_ns(frames);
	return true;
}

static uint64_t step(struct feed *feed)
{
	struct live *live = (struct live *)feed;
	struct collection *collection = &live->frames.collection;
	uint64_t next = NEVER;
	struct error why;

	if (!collection->origin)
		begin(&live->frames);
	if (clock_now() >= collection->frame_end)
		end_frame_on_timer(live);
	if (feed->finished)
		return NEVER;
	list_each(each, &live->frames.instruments) {
		uint64_t due = each->on && each->does->step
				       ? each->does->step(each->self, collection)
				       : NEVER;

		next = MIN(next, due);
		/* Nobody asked for this one, so a failure goes into the frame's notice. */
		if (collection->switching && !end_frame_early(&live->frames, &why))
			collection->kernel.notice = text_sentence("%s", why.text);
	}
	return MIN(next, collection->frame_end);
}

/* For a request that asks no more than that the next frame go by other settings. */
static bool switch_settings(struct frames *frames, const struct request *request,
			    struct error *error)
{
	struct collection *collection = &frames->collection;
	struct settings settings = aids_left_out(collection->plan.settings);

	if (!settings_take(&settings, request) && request->op == OP_GATHER)
		return true;
	collection->aids = settings.why ? collection->aids : 0;
	settings = why_settings(collection, settings);
	return collection_switch(collection, &settings, error) && end_frame_early(frames, error);
}

static bool obey(struct frames *frames, const struct request *request, struct message *reply,
		 struct error *error)
{
	struct collection *collection = &frames->collection;
	bool taken = false;

	if (request->op == OP_DELAY) {
		collection->plan.settings.delay = request->settings.delay;
		collection->frame_end =
			MAX(collection->frame_start + frames_delay_ns(frames), clock_now());
		return true;
	}
	if (request->op == OP_GATHER || request->op == OP_IPI_FILTER || request->op == OP_STREAM)
		return switch_settings(frames, request, error);
	list_each(each, &frames->instruments) {
		if (!(each->does->requests & OP_BIT(request->op)))
			continue;
		if (!each->does->request(each->self, collection, request, reply, error)) {
			assert(!collection->switching);
			return false;
		}
		taken = true;
	}
	if (!taken)
		return fail(error, "that works only in a replay or over ssh");
	return !collection->switching || end_frame_early(frames, error);
}

static void take_request(struct feed *feed, const struct request *request)
{
	struct live *live = (struct live *)feed;
	const struct collection *collection = &live->frames.collection;
	struct message *message = message_new(MSG_REPLY);
	struct reply *reply = &message->reply;
	struct error error;

	reply->id = request->id;
	reply->ok = obey(&live->frames, request, message, &error);
	reply->why = reply->ok ? NULL : arena_strdup(&message->arena, error.text);
	reply->source = collection->plan.source;
	reply->source.achieved_hz = NAN;
	reply->settings = settings_copy(&message->arena, &collection->plan.settings);
	reply->settings = aids_left_out(reply->settings);
	collection->sink->send(collection->sink, message);
}

static void finish(struct feed *feed)
{
	end_last_frame((struct live *)feed, true);
}

static void close_live(struct feed *feed)
{
	struct live *live = (struct live *)feed;
	struct frames *frames = &live->frames;

	/* The hooks go first, so that none runs during what the rest asks of the kernel.
	 * Those on IPIs were the last to be attached, and so are the first of all. */
	loader_detach(&frames->collection.kernel.loader);
	objects_detach(&frames->collection.kernel);
	list_each(each, &frames->instruments)
		if (each->does->detach)
			each->does->detach(each->self);
	/* The last one first, as each may use those before it. */
	for (size_t i = frames->instruments.n; i--;) {
		struct running *each = &frames->instruments.v[i];

		if (each->does->close)
			each->does->close(each->self);
		free(each->self);
	}
	free(frames->instruments.v);
	kernel_close(&frames->collection.kernel);
	arena_free(&frames->collection.plan.arena);
	free(live);
}

static bool raise_descriptor_limit(struct error *error)
{
	struct rlimit descriptors;

	getrlimit(RLIMIT_NOFILE, &descriptors);
	descriptors.rlim_cur = descriptors.rlim_max;
	setrlimit(RLIMIT_NOFILE, &descriptors);
	return access_has_descriptors(0) || access_explain_descriptors(error);
}

/* Threads that start later take over the CPUs and the priority. */
static bool choose_scheduling(const struct collection *collection, struct error *error)
{
	struct sched_param real_time = { .sched_priority = collection->setup.rt_priority };

	machine_avoid_isolated(&collection->kernel.machine);
	/*
	 * Among thousands of runnable threads, an equal share is no frame for minutes. It is no
	 * fault if we may not.
	 */
	if (!getpriority(PRIO_PROCESS, 0))
		setpriority(PRIO_PROCESS, 0, PRIO_MIN);
	return !real_time.sched_priority || !sched_setscheduler(0, SCHED_FIFO, &real_time) ||
	       fail(error,
		    "--rt: %s; it takes CAP_SYS_NICE or ulimit -r, and a cgroup with real-time "
		    "budget",
		    strerror(errno));
}

/* All that a header takes: the programs that are always there, and the features. */
static bool load(struct frames *frames, struct error *error)
{
	struct collection *collection = &frames->collection;
	struct kernel *kernel = &collection->kernel;

	/*
	 * Freed memory is kept. libbpf reads the kernel's BTF anew for each object, which is far
	 * quicker into pages that we have; and later, each unmap would be an IPI to our other CPU.
	 */
	mallopt(M_TRIM_THRESHOLD, 64 << 20);
	mallopt(M_MMAP_THRESHOLD, 32 << 20);
	if (!raise_descriptor_limit(error) || !machine_read(&kernel->machine, error) ||
	    !plan_make(&collection->plan, &collection->setup.settings, &kernel->machine, error) ||
	    !choose_scheduling(collection, error) ||
	    !kernel_open(kernel, &collection->setup, error))
		return false;
	hook_cost_calibrate(kernel);
	list_each(each, &frames->instruments)
		if (each->does->load && !each->does->load(each->self, collection, error))
			return false;
	list_each(each, &frames->instruments)
		if (each->does->check)
			each->does->check(each->self, collection);
	malloc_trim(0); /* Loading took megabytes that are not needed again, so they go back. */
	return true;
}

static struct live *live_new(const struct setup *setup, struct sink *sink)
{
	struct live *live = xcalloc(1, sizeof(*live));
	struct collection *collection = &live->frames.collection;

	live->feed = (struct feed){ .step = step,
				    .request = take_request,
				    .finish = finish,
				    .close = close_live,
				    .fds = { -1, -1 } };
	collection->setup = *setup;
	collection->sink = sink;
	collection->watched = NO_SUBJECT;
	collection->preference.uid = NONE;
	collection->kernel.tracefs = -1;
	for (const struct instrument *const *row = instruments; *row; row++) {
		assert(!(*row)->load || !(*row)->wanted); /* or it would load while it is off */
		assert(!(*row)->requests == !(*row)->request);
		*list_add(NULL, &live->frames.instruments) =
			(struct running){ .does = *row, .self = xcalloc(1, (*row)->size) };
	}
	return live;
}

static bool open_instruments(struct frames *frames, struct error *error)
{
	struct collection *collection = &frames->collection;
	struct settings *settings = &collection->plan.settings;

	if (collection->setup.explains_if_able && kernel_has(&collection->kernel, FEATURE_WAITS) &&
	    kernel_has(&collection->kernel, FEATURE_STACKS))
		settings->explain = settings->waits = true;
	*settings = why_settings(collection, *settings);
	return frames_open_wanted(frames, settings, error);
}

struct feed *live_open(const struct setup *setup, struct sink *sink, struct error *error)
{
	struct live *live = live_new(setup, sink);

	if (load(&live->frames, error) && open_instruments(&live->frames, error)) {
		loader_done(&live->frames.collection.kernel.loader);
		malloc_trim(0); /* The kernel's BTF was kept for the instruments' objects. */
		return &live->feed;
	}
	close_live(&live->feed);
	return NULL;
}

struct message *live_check(const struct setup *setup, struct error *error)
{
	struct live *live = live_new(setup, NULL);
	struct message *header = NULL;

	assert(setup->check);
	if (load(&live->frames, error)) {
		live->frames.collection.origin = clock_now();
		header = make_header(&live->frames.collection);
	}
	close_live(&live->feed);
	return header;
}
