#include "collect/samples/cost.h"

#include <linux/perf_event.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/parse.h"
#include "collect/samples/events.h"

#include "samples.skel.h"

#define HOLES 24
#define PERIODS_MAX (4 * HOLES) /* of spinning, after which samples have failed to come */
#define TRIAL_HZ 1999
#define FALLBACK_HZ 997

double cost_pct(double sample_ns, double hz)
{
	return isnan(sample_ns) ? NAN : fmin(100, sample_ns * hz / 1e7);
}

bool cost_is_too_high(double sample_ns, int hz)
{
	return isnan(sample_ns) ? hz > CHEAP_HZ : cost_pct(sample_ns, hz) > COSTLY_PCT;
}

/* Half the limit, so that the next reading does not lower it again. */
int cost_safe_hz(double sample_ns)
{
	return isnan(sample_ns) ? FALLBACK_HZ : (int)fmax(HZ_MIN, COSTLY_PCT / 2 * 1e7 / sample_ns);
}

static int shortest_first(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/*
 * Watches the clock and the count of this CPU's samples. Each time that the count moves, the hole
 * in the clock's readings holds a sample. Whatever else falls into it, such as another task's turn,
 * only makes it longer, so a busy machine cannot make the median low.
 */
static double median_hole(const __u64 *samples, int hz)
{
	uint64_t holes[HOLES], period = NS_PER_SEC / (uint64_t)hz, spun = 0;
	uint64_t last = clock_now(), before_last = last;
	uint64_t seen = __atomic_load_n(samples, __ATOMIC_SEQ_CST);
	size_t count = 0;

	while (count < HOLES && spun < PERIODS_MAX * period) {
		uint64_t total = __atomic_load_n(samples, __ATOMIC_SEQ_CST), now = clock_now();

		if (total != seen)
			holes[count++] = (now - before_last) / (total - seen);
		spun += MIN(now - last, period);
		seen = total;
		before_last = last;
		last = now;
	}
	if (count < HOLES)
		return NAN;
	qsort(holes, HOLES, sizeof(holes[0]), shortest_first);

	uint64_t median = holes[HOLES / 2];

	return median ? (double)median : NAN; /* the clock may be too coarse to tell */
}

/* With a timer of its own, whose program only counts, so that no frame gets these samples. */
static double measure_trial(const struct kernel *kernel, int cpu, int wanted_hz)
{
	const __u64 *samples = &kernel->samples->bss->trial_samples;
	int program = bpf_program__fd(kernel->samples->progs.on_trial_sample);
	int hz = MIN(wanted_hz, events_rate_limit(SOURCE_CLOCK));
	int fd = events_open(SOURCE_CLOCK, hz, cpu);
	double ns = NAN;

	if (fd < 0)
		return NAN;
	if (!ioctl(fd, PERF_EVENT_IOC_SET_BPF, program) && !ioctl(fd, PERF_EVENT_IOC_ENABLE, 0))
		ns = median_hole(samples, hz);
	close(fd);
	return ns;
}

double cost_measure(struct kernel *kernel, const struct sampler *running)
{
	struct cpuset allowed, here = { 0 };
	int cpu = sched_getcpu();
	double ns = NAN;

	if (cpu < 0 || loader_hides("trial_timer"))
		return NAN;
	cpuset_add(&here, cpu);
	sched_getaffinity(0, sizeof(allowed), (cpu_set_t *)&allowed);
	sched_setaffinity(0, sizeof(here), (cpu_set_t *)&here);
	if (running && running->cpus[cpu].fd >= 0 && running->source.hz > CHEAP_HZ)
		ns = median_hole(&kernel->states[cpu].perf_samples, running->source.hz);
	/* Each try is slower, as the kernel holds back a timer whose samples outlast it. */
	for (int tries = 0; tries < 3 && isnan(ns); tries++)
		ns = measure_trial(kernel, cpu, TRIAL_HZ >> tries);
	sched_setaffinity(0, sizeof(allowed), (cpu_set_t *)&allowed);
	return ns;
}
