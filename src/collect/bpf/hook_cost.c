#include "collect/bpf/hook_cost.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

#include "samples.skel.h"

#define BATCHES 25
#define BATCHES_AT_A_FRAME 3
#define CALLS 8

static double time_calls(long number, long first, long second)
{
	uint64_t began = clock_now();

	for (int call = 0; call < CALLS; call++)
		syscall(number, first, second);
	return (double)(clock_now() - began) / CALLS;
}

static int smallest_first(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

/* The unit is a system call that reads the coarse clock, and so asks no hardware. */
static double time_unit(struct hook_correction *correction)
{
	struct timespec now;
	double ns = fmax(1, time_calls(SYS_clock_gettime, CLOCK_MONOTONIC_COARSE, (long)&now));

	correction->unit_ns = fmin(correction->unit_ns, ns);
	return ns;
}

/* A call takes turns with the unit, as a CPU's speed can halve for a while. */
static double in_units(struct hook_correction *correction, long number, long first, long second)
{
	double ratios[BATCHES];

	for (int batch = 0; batch < BATCHES; batch++)
		ratios[batch] = time_calls(number, first, second) / time_unit(correction);
	qsort(ratios, BATCHES, sizeof(*ratios), smallest_first);
	return ratios[BATCHES / 2];
}

/*
 * No program can time the way to it. So this times a signal, without an empty program on its
 * tracepoint and with. SIGURG is ignored, so the kernel drops it straight after that.
 */
void hook_cost_calibrate(struct kernel *kernel)
{
	struct hook_correction *correction = &kernel->hook_correction;
	struct timespec now;

	correction->unit_ns = INFINITY;

	double reading = in_units(correction, SYS_clock_gettime, CLOCK_MONOTONIC, (long)&now) - 1;
	double without = in_units(correction, SYS_kill, getpid(), SIGURG);
	struct bpf_link *link = bpf_program__attach_raw_tracepoint(
		kernel->samples->progs.on_trial_hook, "signal_generate");
	double with = link ? in_units(correction, SYS_kill, getpid(), SIGURG) : without;

	bpf_link__destroy(link);
	correction->units = fmax(0, with - without) - fmax(0, reading);
}

double hook_cost_take(struct kernel *kernel)
{
	struct hook_correction *correction = &kernel->hook_correction;
	double most = 0;

	/* The start may have been a slow moment. The first batch finds the caches cold. */
	for (int batch = 0; batch < BATCHES_AT_A_FRAME; batch++)
		time_unit(correction);
	for (int cpu = 0; cpu < kernel->machine.cpu_limit; cpu++) {
		struct cpu_state *state = &kernel->states[cpu];
		uint64_t ns = __atomic_exchange_n(&state->hooks_ns, 0, __ATOMIC_RELAXED);
		uint64_t runs = __atomic_exchange_n(&state->hook_runs, 0, __ATOMIC_RELAXED);

		most = fmax(most,
			    (double)ns + (double)runs * correction->units * correction->unit_ns);
	}
	return most;
}
