/* The stacks instrument: says how much the profiler is to do, and puts its sums into the frames. */
#include <sys/utsname.h>

#include "base/clock.h"
#include "collect/bpf/access.h"
#include "collect/bpf/features.h"
#include "collect/instrument.h"
#include "collect/stacks/profiler.h"
#include "collect/stacks/user_memory.h"

struct stack_gathering {
	struct profiler *profiler; /* the details use it too, through the collection */
	bool command;
	bool told_memory;
};

static void check_user_memory(struct kernel *kernel)
{
	struct utsname system;
	struct error why;

	uname(&system);
	if (loader_hides("usercopy_fix")
		    ? !user_memory_is_safe("6.1.0", "", &why)
		    : loader_has_function(&kernel->loader, "__check_object_size") &&
			      !user_memory_is_safe(system.release, system.version, &why))
		features_set(kernel, FEATURE_USER_STACKS, FEATURE_UNSUPPORTED, why.text);
}

static void turn_off(struct kernel *kernel, int state, const char *why)
{
	features_set(kernel, FEATURE_STACKS, state, why);
	features_set(kernel, FEATURE_USER_STACKS, state, why);
}

/* Only --check pays for loading the programs just to see. */
static void check(void *self, struct collection *collection)
{
	struct kernel *kernel = &collection->kernel;
	struct unwinder unwinder = { 0 };
	struct error why;
	int state;

	check_user_memory(kernel);
	if (access_locked_down())
		turn_off(kernel, FEATURE_DENIED,
			 "kernel lockdown (confidentiality) forbids reading stacks and mappings; "
			 "boot "
			 "with lockdown=integrity");
	else if (collection->setup.check &&
		 !unwinder_open(&unwinder, kernel, REACH_STACKS, &state, &why))
		turn_off(kernel, state, why.text);
	unwinder_close(&unwinder);
}

static bool start_stacks(struct stack_gathering *stacks, struct kernel *kernel, int of,
			 struct error *error)
{
	static const enum unwinder_reach reaches[STACKS_KINDS] = { [STACKS_OF_CPU] = REACH_STACKS,
								   [STACKS_OF_IPI] = REACH_RAISES,
								   [STACKS_OF_WAIT] = REACH_WAITS };
	struct error why;

	if (of == STACKS_OF_IPI && !kernel_has(kernel, FEATURE_IPI_RAISE))
		return fail(error, "there are no stacks of IPIs here: %.600s",
			    kernel->features[FEATURE_IPI_RAISE].why);
	if (!profiler_reach(stacks->profiler, kernel, reaches[of], &why))
		return fail(error, "there are no stacks here: %.600s", why.text);
	return true;
}

/* A COMMAND is still worth measuring without its functions. */
static bool open_stacks(void *self, struct collection *collection, struct error *error)
{
	const struct settings *settings = &collection->plan.settings;
	struct stack_gathering *stacks = self;
	struct kernel *kernel = &collection->kernel;
	struct error why;

	collection->profiler = stacks->profiler = xcalloc(1, sizeof(*stacks->profiler));
	stacks->command = collection->setup.command_pid;
	if (settings->stacks && !start_stacks(stacks, kernel, settings->stacks_of, error))
		return false;
	if (stacks->command && !settings->stacks &&
	    !profiler_reach(stacks->profiler, kernel, REACH_FUNCTIONS, &why))
		fail(&collection->notice, "the command's functions are not listed: %.600s",
		     why.text);
	/* A screen shows its first picture sooner without this. */
	if (stacks->profiler->unwinder.reach > REACH_FUNCTIONS &&
	    !(collection->setup.first_delay > 0))
		profiler_warm_up(stacks->profiler, collection->setup.command);
	return true;
}

static bool take_request(void *self, struct collection *collection, const struct request *request,
			 struct message *reply, struct error *error)
{
	struct settings settings = collection->plan.settings;

	if (settings.stacks == request->settings.stacks)
		return true;
	settings.stacks = request->settings.stacks;
	return (!settings.stacks ||
		start_stacks(self, &collection->kernel, settings.stacks_of, error)) &&
	       collection_switch(collection, &settings, error);
}

static bool is_loaded(const struct stack_gathering *stacks)
{
	return stacks->profiler->unwinder.reach != REACH_NONE;
}

static void arm(void *self, struct collection *collection)
{
	const struct plan *plan = collection->switching ? &collection->next : &collection->plan;
	const struct settings *next = &plan->settings;
	struct stack_gathering *stacks = self;
	struct kernel *kernel = &collection->kernel;
	struct bank_settings *bank = &kernel->control->bank[!kernel_bank(kernel)];

	bank->stack_buffer = profiler_next_buffer(stacks->profiler);
	bank->stack_unit_ns = next->budget > 0 && plan->source.hz > 0
				      ? NS_PER_SEC / (uint64_t)plan->source.hz
				      : 0;
	bank->raise_stacks = next->stacks && next->stacks_of == STACKS_OF_IPI;
	bank->sample_uses =
		(next->stacks && next->stacks_of == STACKS_OF_CPU ? 1U << USE_STACK : 0) |
		(stacks->command ? 1U << USE_COMMAND : 0);
}

/* The unwinds are part of what sampling costs, and the symbolizer of what we do. */
static void add_costs(struct profiler *profiler, struct frame *frame)
{
	uint64_t recursion = loader_recursion_misses(&profiler->unwinder.loader);
	uint64_t unnamed = profiler->tally.unnamed;
	int sampled = 0;

	list_each(cpu, &frame->cpus)
		sampled += cpu->pct.known;

	double unwinds_pct =
		(double)profiler->tally.spent_ns / 1e7 / frame->seconds / MAX(sampled, 1);

	frame->cost.sampling_pct += unwinds_pct;
	/* A hook's unwinds are in the hooks' time too, which keeps what is beyond the CPUs' mean.
	 */
	if (frame->settings.stacks && frame->settings.stacks_of != STACKS_OF_CPU)
		frame->cost.hooks_pct = fmax(0, frame->cost.hooks_pct - unwinds_pct);
	frame->cost.monitor_pct += (double)profiler->files.spent_ns / 1e7 / frame->seconds;
	frame->loss.recursion += recursion - profiler->recursion;
	frame->loss.full[TABLE_ADDRESSES] += unnamed;
	frame->loss.table_full += unnamed;
	profiler->recursion = recursion;
}

/* It is said once for each time that stacks are turned on. */
static void tell_limit(struct stack_gathering *stacks, struct reading *reading)
{
	struct kernel *kernel = reading->kernel;

	if (!stacks->told_memory && reading->frame->settings.stacks &&
	    !kernel_has(kernel, FEATURE_USER_STACKS) && !kernel->trouble.text[0]) {
		fail(&kernel->trouble, "%s", kernel->features[FEATURE_USER_STACKS].why);
		stacks->told_memory = true;
	}
	if (!reading->next->settings.stacks)
		stacks->told_memory = false;
}

static void read_bank(void *self, struct reading *reading)
{
	struct stack_gathering *stacks = self;
	struct profiler *profiler = stacks->profiler;
	struct frame *frame = reading->frame, *sums = &profiler->frame.frame;

	frame->functions.unknown = stacks->command && !is_loaded(stacks);
	if (!is_loaded(stacks)) {
		profiler->buffer = profiler_next_buffer(profiler);
		return;
	}
	profiler_end_frame(profiler, reading->last);
	if (frame->settings.stacks) {
		frame->stacks = stacks_copy(&sums->stacks, reading->arena);
		frame->stacks.seconds = frame->seconds;
	}
	frame->functions = sums->functions;
	list_detach(reading->arena, &frame->functions);
	list_each(function, &frame->functions) {
		function->name = arena_strdup(reading->arena, function->name);
		function->file = arena_strdup(reading->arena, function->file);
	}
	add_costs(profiler, frame);
	if (!reading->discarded)
		tell_limit(stacks, reading);
	profiler->tally = (struct unwinder_tally){ 0 };
	profiler->files.spent_ns = 0;
	frame_sum_clear(&profiler->frame);
	sums->stacks.counts =
		(struct stack_counts){ .known = true, .of = reading->next->settings.stacks_of };
}

/* The tables are most of the memory, so they go as soon as stacks are turned off. */
static void sent(void *self, struct collection *collection)
{
	struct stack_gathering *stacks = self;
	struct kernel *kernel = &collection->kernel;

	if (!collection->ending && !collection->plan.settings.stacks &&
	    stacks->profiler->unwinder.reach > REACH_FUNCTIONS)
		profiler_reach(stacks->profiler, kernel,
			       kernel->control->has_subject ? REACH_FUNCTIONS : REACH_NONE,
			       &kernel->trouble);
}

static uint64_t step(void *self, struct collection *collection)
{
	struct stack_gathering *stacks = self;
	bool gathering = stacks->command || collection->plan.settings.stacks ||
			 collection->kernel.control->has_subject;

	return gathering && is_loaded(stacks) ? profiler_step(stacks->profiler) : NEVER;
}

static void detach(void *self)
{
	struct stack_gathering *stacks = self;

	if (stacks->profiler)
		loader_detach(&stacks->profiler->unwinder.loader);
}

static void close_stacks(void *self)
{
	struct stack_gathering *stacks = self;

	if (stacks->profiler)
		profiler_free(stacks->profiler);
	free(stacks->profiler);
}

const struct instrument stacks_instrument = {
	.size = sizeof(struct stack_gathering),
	.requests = OP_BIT(OP_STACKS),
	.check = check,
	.open = open_stacks,
	.arm = arm,
	.read = read_bank,
	.sent = sent,
	.step = step,
	.request = take_request,
	.detach = detach,
	.close = close_stacks,
};
