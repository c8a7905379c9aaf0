/*
 * The two instruments around the profiler: one drains it, and one puts its stacks into the frames.
 */
#include <sys/utsname.h>

#include "base/clock.h"
#include "collect/bpf/features.h"
#include "collect/instrument.h"
#include "collect/stacks/profiler.h"
#include "collect/stacks/user_memory.h"
#include "model/stacks/section.h"

/* For names at the end. Somebody sits at a screen, and the watchdog ends a run after 20 s. */
#define PATIENCE_NS (15 * NS_PER_SEC)
#define PATIENCE_ON_SCREEN_NS (3 * NS_PER_SEC)

struct stack_gathering {
	struct profiler *profiler; /* the details use it too, through the collection */
	bool command;
	bool told_memory;
	uint64_t told_note; /* its hash */
	uint64_t patience_ns;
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

/* It is there before any instrument opens, wherever that stands in the table. */
static bool make_profiler(void *self, struct collection *collection, struct error *error)
{
	struct stack_gathering *stacks = self;

	collection->profiler = stacks->profiler = xcalloc(1, sizeof(*stacks->profiler));
	return true;
}

/* Only --check pays for loading the programs just to see. */
static void check(void *self, struct collection *collection)
{
	struct kernel *kernel = &collection->kernel;
	struct unwinder trial = { 0 };

	check_user_memory(kernel);
	if (features_require_hooks(kernel, FEATURE_STACKS, NULL, "stacks and mappings") &&
	    collection->setup.check)
		features_note_load(kernel, FEATURE_STACKS,
				   unwinder_open(&trial, kernel, REACH_STACKS));
	unwinder_close(&trial);
	if (!kernel_has(kernel, FEATURE_STACKS))
		kernel->features[FEATURE_USER_STACKS] = kernel->features[FEATURE_STACKS];
}

/* A COMMAND is still worth measuring without its functions. */
static bool open_stacks(void *self, struct collection *collection, struct error *error)
{
	const struct settings *settings = &collection->plan.settings;
	struct stack_gathering *stacks = self;
	struct kernel *kernel = &collection->kernel;
	struct error why;

	stacks->command = collection->setup.command_pid;
	stacks->patience_ns =
		collection->setup.first_delay > 0 ? PATIENCE_ON_SCREEN_NS : PATIENCE_NS;
	if (stacks->command && !settings->stacks && !settings->explain &&
	    !profiler_reach(stacks->profiler, kernel, REACH_FUNCTIONS, &why))
		collection->notice =
			text_sentence("the command's functions are not listed: %.600s", why.text);
	return true;
}

static bool is_loaded(const struct stack_gathering *stacks)
{
	return stacks->profiler->unwinder.reach != REACH_NONE;
}

static void follow_source(struct stack_gathering *stacks, struct kernel *kernel,
			  const struct plan *plan)
{
	int code = is_loaded(stacks) && plan->source.name == SOURCE_TICK
			   ? unwinder_take_ticks(&stacks->profiler->unwinder)
			   : 0;

	if (code)
		kernel->notice = text_sentence("samples of the tick have no stacks or functions, "
					       "as their program could not "
					       "be loaded (%s); choose another source",
					       strerror(code));
}

static void arm(void *self, struct collection *collection)
{
	const struct plan *plan = collection->switching ? &collection->next : &collection->plan;
	const struct settings *next = &plan->settings;
	struct stack_gathering *stacks = self;
	struct kernel *kernel = &collection->kernel;
	struct bank_settings *bank = &kernel->control->bank[!kernel_bank(kernel)];

	follow_source(stacks, kernel, plan);
	bank->stack_buffer = profiler_next_buffer(stacks->profiler);
	bank->stack_unit_ns = next->budget > 0 && plan->source.hz > 0
				      ? NS_PER_SEC / (uint64_t)plan->source.hz
				      : 0;
	bank->stack_sets = next->stacks ? next->stack_kinds : 0;
	bank->sample_uses = (settings_gather_stacks(next, STACKS_OF_CPU) ? 1U << USE_STACK : 0) |
			    (stacks->command ? 1U << USE_COMMAND : 0) |
			    (settings_follow_threads(next) ? 1U << USE_BY_ID : 0);
}

/* The unwinds are part of what sampling costs. */
static void add_costs(struct profiler *profiler, struct frame *frame)
{
	uint64_t unnamed = profiler->tally.unnamed;
	int sampled = 0;

	list_each(cpu, &frame->cpus)
		sampled += cpu->pct.known;

	double pct_per_ns = 1e-7 / frame->seconds / MAX(sampled, 1);

	frame->cost.sampling_pct += (double)profiler->tally.spent_ns * pct_per_ns;
	/*
	 * A hook's unwinds are in the hooks' time too, which keeps what is beyond the CPUs' mean.
	 */
	if (profiler->tally.spent_by_hooks_ns)
		frame->cost.hooks_pct =
			fmax(0, frame->cost.hooks_pct -
					(double)profiler->tally.spent_by_hooks_ns * pct_per_ns);
	frame->loss.full[TABLE_ADDRESSES] += unnamed;
	frame->loss.table_full += unnamed;
}

/* It is said once for each time that stacks are turned on. */
static void tell_limit(struct stack_gathering *stacks, struct reading *reading)
{
	struct kernel *kernel = reading->kernel;
	const char *note = stacks->profiler->files.note.text;

	if (!stacks->told_memory && reading->frame->settings.stacks &&
	    !kernel_has(kernel, FEATURE_USER_STACKS) && !kernel->notice.text[0]) {
		kernel->notice = text_sentence("%s", kernel->features[FEATURE_USER_STACKS].why);
		stacks->told_memory = true;
	}
	if (*note && text_hash(note) != stacks->told_note && !kernel->notice.text[0]) {
		kernel->notice = text_sentence("%s", note);
		stacks->told_note = text_hash(note);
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
	profiler_end_frame(profiler, reading->last ? stacks->patience_ns : 0);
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
}

/* A set that is gathered is known, also if it is empty. */
static void read_sets(void *self, struct reading *reading)
{
	struct profiler *profiler = (*(struct collection **)self)->profiler;
	struct frame_sum *sum = &profiler->frame;
	struct frame *frame = reading->frame;

	if (frame->settings.stacks) {
		if (profiler->unwinder.reach == REACH_STACKS)
			late_names_move(&profiler->late, &profiler->namer, sum);
		stacks_fit(sum, FRAME_STACK_BOUNDS);
		frame->stacks = stack_sets_copy(&sum->frame.stacks, reading->arena);
		frame->stacks.first = frame->settings.stacks_of;
		if (profiler->files.note.text[0])
			frame->stacks.note =
				arena_strdup(reading->arena, profiler->files.note.text);
	}
	for (int of = 0; of < STACKS_KINDS; of++) {
		struct stack_set *set = &frame->stacks.of[of];

		if (settings_gather_stacks(&frame->settings, of))
			stack_set_begin(set, of)->seconds = frame->seconds;
		else
			*set = (struct stack_set){ 0 };
	}
	frame_sum_clear(sum);
}

static bool open_sets(void *self, struct collection *collection, struct error *error)
{
	*(struct collection **)self = collection;
	return true;
}

static bool needs_tables(const struct collection *collection)
{
	return collection->plan.settings.stacks || collection->plan.settings.explain ||
	       collection->profiler->is_borrowed;
}

/* The tables are most of the memory, so they go as soon as stacks are turned off. */
static void sent(void *self, struct collection *collection)
{
	struct stack_gathering *stacks = self;
	struct kernel *kernel = &collection->kernel;
	struct error why;

	if (!collection->ending && !needs_tables(collection) &&
	    stacks->profiler->unwinder.reach > REACH_FUNCTIONS &&
	    !profiler_reach(stacks->profiler, kernel,
			    kernel->control->has_subject ? REACH_FUNCTIONS : REACH_NONE, &why))
		kernel->notice = text_sentence("%s", why.text);
}

static uint64_t step(void *self, struct collection *collection)
{
	struct stack_gathering *stacks = self;
	bool gathering = stacks->command || needs_tables(collection) ||
			 collection->kernel.control->has_subject;

	follow_source(stacks, &collection->kernel, &collection->plan); /* details load it midway */
	return gathering && is_loaded(stacks) ? profiler_step(stacks->profiler) : NEVER;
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
	.load = make_profiler,
	.check = check,
	.open = open_stacks,
	.arm = arm,
	.read = read_bank,
	.sent = sent,
	.step = step,
	.close = close_stacks,
};

const struct instrument stack_sets_instrument = {
	.size = sizeof(struct collection *),
	.open = open_sets,
	.read = read_sets,
};
