#include "collect/bpf/hook_cost.h"

#include <signal.h>
#include <unistd.h>

#include "base/clock.h"

#include "samples.skel.h"

#define BATCHES 12
#define CALLS 8

/* SIGURG is ignored, so the kernel drops it straight after its tracepoint. */
static double quickest_signal(void)
{
	uint64_t least = UINT64_MAX;
	pid_t self = getpid();

	for (int batch = 0; batch < BATCHES; batch++) {
		uint64_t began = clock_now();

		for (int call = 0; call < CALLS; call++)
			kill(self, SIGURG);

		uint64_t took = clock_now() - began;

		least = MIN(least, took);
	}
	return (double)least / CALLS;
}

/*
 * No program can time that. So this times a system call, without an empty one on it and with. A CPU
 * that has just woken is slow, which would hide the difference, so "without" is also timed after.
 */
double hook_cost_measure_way(const struct kernel *kernel)
{
	double without = quickest_signal();
	struct bpf_link *link = bpf_program__attach_raw_tracepoint(
		kernel->samples->progs.on_trial_hook, "signal_generate");
	double with = quickest_signal();

	bpf_link__destroy(link);
	return link ? fmax(0, with - fmin(without, quickest_signal())) : 0;
}

double hook_cost_take(const struct kernel *kernel)
{
	double most = 0;

	for (int cpu = 0; cpu < kernel->machine.cpu_limit; cpu++) {
		struct cpu_state *state = &kernel->states[cpu];
		uint64_t ns = __atomic_exchange_n(&state->hooks_ns, 0, __ATOMIC_RELAXED);
		uint64_t runs = __atomic_exchange_n(&state->hook_runs, 0, __ATOMIC_RELAXED);

		most = fmax(most, (double)ns + (double)runs * kernel->way_to_hook_ns);
	}
	return most;
}
