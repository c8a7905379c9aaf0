/*
 * The samples instrument: one source at a time, the CPU rows that come of it, and their verdicts.
 */
#include "base/clock.h"
#include "base/text.h"
#include "collect/bpf/features.h"
#include "collect/instrument.h"
#include "collect/samples/cost.h"
#include "collect/samples/cpus.h"
#include "collect/samples/events.h"
#include "collect/samples/guard.h"
#include "collect/samples/sources.h"
#include "stats/verdict.h"

struct samples {
	struct source first;
	struct sampler *sampler;
	struct sampler *next; /* open, and to start at the next flip */
	bool replacing;	      /* `sampler` has been stopped; with no `next`, for good */
	struct guard guard;
	struct cpu_marks marks;
	struct judge *judge;
};

static void check(void *self, struct collection *collection)
{
	struct samples *samples = self;
	struct kernel *kernel = &collection->kernel;

	sources_check(kernel);
	samples->first = sources_first(collection);
	if (kernel->machine.foreign_proc_stat)
		features_set(kernel, FEATURE_PROC_STAT, FEATURE_OFF,
			     "/proc/stat is a container's own; for verdicts, run it on the host");
}

/* Opens a sampler for the plan's CPUs, and writes its source into the plan. */
static struct sampler *open_sampler(struct samples *samples, struct kernel *kernel,
				    const struct request *request, struct plan *plan,
				    bool *needs_force, struct error *error)
{
	struct sampler *sampler =
		sampler_open(kernel, request->source, plan->settings.budget, &plan->sampled, error);

	if (!sampler)
		return NULL;
	if (!guard_admits(&samples->guard, sampler, request->force, error)) {
		*needs_force = !(sampler->budget > 0);
		sampler_close(sampler);
		return NULL;
	}
	plan->settings.hz = request->source.hz;
	plan->source = sampler->source;
	return sampler;
}

static bool open_samples(void *self, struct collection *collection, struct error *error)
{
	struct samples *samples = self;
	struct kernel *kernel = &collection->kernel;
	const struct machine *machine = &kernel->machine;
	struct request request = { .source = samples->first, .force = collection->setup.force };
	bool needs_force = false;

	samples->judge = judge_new(machine->cpu_limit, (int)(NS_PER_SEC / machine->tick_ns),
				   machine->foreign_proc_stat);
	samples->guard.sample_ns = NAN;
	cpus_init(&samples->marks, machine->cpu_limit);
	samples->sampler =
		open_sampler(samples, kernel, &request, &collection->plan, &needs_force, error);
	if (needs_force)
		text_append(error->text, sizeof(error->text), "; lower the rate, or add --force");
	if (!samples->sampler)
		return false;
	/* A screen shows its first picture sooner without this. */
	if (source_interrupts(request.source.name) && isnan(samples->guard.sample_ns) &&
	    !(collection->setup.first_delay > 0))
		samples->guard.sample_ns = cost_measure(kernel, NULL);
	return true;
}

/* A new source, rate or set of CPUs each takes a new sampler. What is not given stays as it is. */
static bool switch_sampler(struct samples *samples, struct collection *collection,
			   struct request request, bool *needs_force, struct error *error)
{
	struct settings settings = collection->plan.settings;
	struct plan plan;

	if (request.op == OP_CPUS)
		settings.cpus = request.settings.cpus;
	if (request.op == OP_CPUS || request.source.name == NONE)
		request.source.name = collection->plan.source.name;
	if (request.op == OP_CPUS || request.source.hz == NONE)
		request.source.hz = settings.hz;
	if (!plan_make(&plan, &settings, &collection->kernel.machine, error))
		return false;
	samples->next =
		open_sampler(samples, &collection->kernel, &request, &plan, needs_force, error);
	if (!samples->next) {
		arena_free(&plan.arena);
		return false;
	}
	collection_switch_to(collection, &plan);
	return true;
}

static bool take_request(void *self, struct collection *collection, const struct request *request,
			 struct message *reply, struct error *error)
{
	return switch_sampler(self, collection, *request, &reply->reply.needs_force, error);
}

/* The notice goes into the frame that this ends. */
static void lower_rate(struct samples *samples, struct collection *collection, const char *cause)
{
	int hz = cost_safe_hz(samples->guard.sample_ns);
	struct request request = { .op = OP_SOURCE, .source = { .name = NONE, .hz = hz } };
	struct sentence *notice = &collection->kernel.notice;
	struct error why;
	bool needs_force;

	*notice = text_sentence(
		"%.200s, so the rate is lowered to %d Hz; --force keeps such a rate", cause, hz);
	samples->guard.agreed_hz = hz;
	if (switch_sampler(samples, collection, request, &needs_force, &why))
		return;
	*notice = text_sentence(
		"%.200s, so sampling has stopped, as no lower rate would start: %.400s", cause,
		why.text);
	request.source = (struct source){ .name = SOURCE_NONE, .hz = NONE };
	switch_sampler(samples, collection, request, &needs_force, &why);
}

/* A verdict is on the last seconds, however long the frame. Returns when to call again. */
static uint64_t peek_step(struct samples *samples, const struct collection *collection)
{
	uint64_t due = collection->frame_end - VERDICT_RECENT_SECONDS * NS_PER_SEC;

	if (collection->frame_end - collection->frame_start <=
		    VERDICT_WINDOW_SECONDS * NS_PER_SEC ||
	    samples->marks.peek_ns >= due)
		return NEVER;
	if (clock_now() < due)
		return due;
	cpus_peek(&samples->marks, samples->sampler);
	return NEVER;
}

static uint64_t step(void *self, struct collection *collection)
{
	struct samples *samples = self;
	struct sentence cause;

	if (guard_objects(&samples->guard, samples->sampler, &cause)) {
		lower_rate(samples, collection, cause.text);
		return 0; /* for the new sampler's first step */
	}

	uint64_t redraw = sampler_step(samples->sampler), peek = peek_step(samples, collection);

	return MIN(samples->guard.next_check, MIN(redraw, peek));
}

/* The old source stops before the flip and the new one starts after it, so no bank has both. */
static void arm(void *self, struct collection *collection)
{
	struct samples *samples = self;

	if (!collection->origin)
		return;
	sampler_step(samples->sampler);
	/* The kernel lowers that limit by itself, when any PMU's samples take too long. */
	if (source_interrupts(samples->sampler->source.name))
		events_tell_throttle(&collection->kernel);
	samples->replacing = samples->next || collection->ending;
	if (samples->replacing) {
		collection->kernel.control->switch_ns = clock_now();
		sampler_stop(samples->sampler);
	}
}

static void read_bank(void *self, struct reading *reading)
{
	struct samples *samples = self;
	struct frame *frame = reading->frame;

	cpus_mark(&samples->marks, reading->kernel, reading->bank, reading->end);
	cpus_read(&samples->marks, samples->sampler, reading);
	if (source_interrupts(frame->source.name)) {
		struct cpu all = frame_all_cpus(frame);

		frame->cost.sampling_pct =
			cost_pct(samples->guard.sample_ns, frame_cpu_hz(frame, &all));
	}
}

static void resume(void *self, struct reading *reading)
{
	struct samples *samples = self;

	if (reading->discarded) {
		sampler_start(samples->sampler);
		return;
	}
	if (samples->replacing) {
		if (samples->next)
			sampler_start(samples->next);
		sampler_close(samples->sampler);
		samples->sampler = samples->next;
		samples->next = NULL;
	}
	/* Only now, as the judge looks for its suspects among the task rows. */
	judge_frame(samples->judge, reading->frame, reading->arena);
}

static void detach(void *self)
{
	sampler_close(((struct samples *)self)->sampler);
}

static void close_samples(void *self)
{
	struct samples *samples = self;

	judge_free(samples->judge);
	cpus_free(&samples->marks);
}

const struct instrument samples_instrument = {
	.size = sizeof(struct samples),
	.requests = OP_BIT(OP_SOURCE) | OP_BIT(OP_CPUS),
	.check = check,
	.open = open_samples,
	.arm = arm,
	.read = read_bank,
	.resume = resume,
	.step = step,
	.request = take_request,
	.detach = detach,
	.close = close_samples,
};
