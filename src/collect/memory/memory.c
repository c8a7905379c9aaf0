/* The memory instrument: growth from /proc, and stalls and kills from its programs. */
#include "base/clock.h"
#include "collect/bpf/features.h"
#include "collect/memory/fault_timing.h"
#include "collect/memory/growth.h"
#include "collect/memory/stalls.h"
#include "collect/tasks/memory.h"

struct memory_gathering {
	struct growth growth;
	struct stalls stalls;
	struct fault_timing timing;
	uint64_t refaulted; /* bytes so far, at the start of the running frame */
};

/* Only --check pays for loading the programs just to see. */
static void check(void *self, struct collection *collection)
{
	struct kernel *kernel = &collection->kernel;
	struct stalls trial = { 0 };

	kernel->names_oom_victims =
		loader_has_member(&kernel->loader, "trace_event_raw_mark_victim", "uid");
	if (features_require_hooks(kernel, FEATURE_MEMORY_STALLS, stall_hooks,
				   "the cgroups of memory") &&
	    collection->setup.check)
		features_note_load(kernel, FEATURE_MEMORY_STALLS, stalls_load(&trial, kernel));
	stalls_close(&trial);
}

static bool wanted(const struct settings *settings)
{
	return settings->memory;
}

/* Growth needs no hook, and so is there on any kernel. */
static bool open_memory(void *self, struct collection *collection, struct error *error)
{
	struct memory_gathering *memory = self;
	struct kernel *kernel = &collection->kernel;
	struct paging paging = memory_read_paging();

	growth_open(&memory->growth);
	memory->refaulted = paging.refault_bytes;
	memory->timing.major_faults = paging.major_faults;
	if (!kernel_has(kernel, FEATURE_MEMORY_STALLS)) {
		kernel->notice =
			text_sentence("there are no stalls or kills for memory here: %.600s",
				      kernel->features[FEATURE_MEMORY_STALLS].why);
		return true;
	}

	int code = stalls_load(&memory->stalls, kernel);

	return features_explain(kernel, FEATURE_MEMORY_STALLS,
				code ? code : stalls_start(&memory->stalls, kernel),
				"stalls for memory cannot be measured here", error);
}

static void read_bank(void *self, struct reading *reading)
{
	struct memory_gathering *memory = self;
	struct memory_use *use = &reading->frame->memory_use;
	struct paging paging = memory_read_paging();
	uint64_t before = memory->refaulted, now = paging.refault_bytes;

	memory->refaulted = now;
	fault_timing_count(&memory->timing, paging.major_faults);

	uint64_t untimed = memory->timing.untimed;

	memory->timing.untimed = 0;
	if (reading->discarded)
		return;
	use->known = true;
	use->untimed_faults = untimed;
	use->refault_bytes = now == UNKNOWN || before > now ? UNKNOWN : now - before;
	use->stalls.unknown = use->kills.unknown = !memory->stalls.object;
	growth_read(&memory->growth, reading->frame, reading->arena);
	if (memory->stalls.object)
		stalls_read(&memory->stalls, reading);
	memory_use_fit(use);
	*use = memory_use_copy(use, reading->arena);
}

static uint64_t step(void *self, struct collection *collection)
{
	struct memory_gathering *memory = self;

	if (!memory->stalls.object)
		return NEVER;
	return fault_timing_step(&memory->timing, &memory->stalls, &collection->plan.settings);
}

static void close_memory(void *self)
{
	struct memory_gathering *memory = self;

	stalls_close(&memory->stalls);
	growth_close(&memory->growth);
}

const struct instrument memory_instrument = {
	.size = sizeof(struct memory_gathering),
	.check = check,
	.wanted = wanted,
	.open = open_memory,
	.read = read_bank,
	.step = step,
	.close = close_memory,
};
