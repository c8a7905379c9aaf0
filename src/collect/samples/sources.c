#include "collect/samples/sources.h"

#include "base/clock.h"
#include "base/parse.h"
#include "collect/bpf/features.h"
#include "collect/samples/events.h"
#include "collect/samples/sampler.h"

#include "samples.skel.h"

#define TICKS_AWAITED 10

/* The tick's function is known by its name. A CPU that runs takes ticks, so it shows at once. */
static bool tick_shows(struct control *control)
{
	uint64_t deadline = clock_now() + NS_PER_SEC, seen = 0;

	for (int ticks = 0; ticks < TICKS_AWAITED && clock_now() < deadline;) {
		uint64_t coarse = clock_read(CLOCK_MONOTONIC_COARSE);

		if (__atomic_load_n(&control->tick_function, __ATOMIC_RELAXED))
			return true;
		ticks += coarse != seen;
		seen = coarse;
	}
	/* No function has this address. It stops the program from looking up every timer's name. */
	return !__sync_bool_compare_and_swap(&control->tick_function, 0, 1);
}

static void check_tick(struct kernel *kernel)
{
	const struct samples_bpf *skeleton = kernel->samples;

	if (!kernel->machine.high_resolution)
		features_set(
			kernel, SOURCE_TICK, FEATURE_UNSUPPORTED,
			"the tick is seen only with high-resolution timers; boot with highres=on");
	features_require(kernel, SOURCE_TICK,
			 PROGRAMS(skeleton->progs.tick_begin, skeleton->progs.tick_end),
			 "use the source jitter");
	if (!tick_shows(kernel->control) && kernel_has(kernel, SOURCE_TICK))
		features_set(kernel, SOURCE_TICK, FEATURE_UNSUPPORTED,
			     "no timer here has a name that the tick has had, so this kernel "
			     "may have renamed it; use the source jitter, or a newer sampletop");
}

void sources_check(struct kernel *kernel)
{
	const struct samples_bpf *skeleton = kernel->samples;

	check_tick(kernel);
	/*
	 * Without these, no source could tell idle time from lost samples, or softirqs from tasks.
	 */
	for (int source = 0; source < SOURCE_NONE; source++)
		features_require(kernel, source,
				 PROGRAMS(skeleton->progs.on_switch, skeleton->progs.softirq_begin,
					  skeleton->progs.softirq_end),
				 "boot a kernel with CONFIG_TRACING");
	events_probe(kernel);
}

/* Only what the user did not name may be replaced, and never in silence. */
struct source sources_first(struct collection *collection)
{
	const struct kernel *kernel = &collection->kernel;
	const struct setup *setup = &collection->setup;
	struct source source = setup->source;
	int limit = events_rate_limit(source.name);

	if (!setup->source_named && !kernel_has(kernel, source.name)) {
		source.name = kernel_has(kernel, SOURCE_TICK) ? SOURCE_TICK : SOURCE_NONE;
		collection->notice = text_sentence("using the source %s, not jitter: %s",
						   source_names[source.name],
						   kernel->features[SOURCE_JITTER].why);
	} else if (!setup->rate_named && source_interrupts(source.name) && source.hz > limit &&
		   limit >= HZ_MIN) {
		collection->notice = text_sentence("sampling at %d Hz, not %d: raise "
						   "kernel.perf_event_max_sample_rate for more",
						   limit, source.hz);
		source.hz = limit;
	} else if (setup->rate_named && source.name == SOURCE_TICK) {
		collection->notice = text_sentence(
			"the tick's rate is the kernel's; -F applies to the other sources");
	}
	return source;
}
