#include "collect/samples/sampler.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "collect/bpf/access.h"
#include "collect/bpf/features.h"

#include "samples.skel.h"

#define TIMER_HZ_MAX 100000 /* perf's timer never runs faster than every 10 us */
#define HOTPLUG_CHECK_NS NS_PER_SEC
#define REDRAWS_TOGETHER 4 /* waking up costs more than a redraw does */

int sampler_open_event(int source, int hz, int cpu)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = NS_PER_SEC / (uint64_t)hz,
		.disabled = 1,
	};

	if (source == SOURCE_CYCLES) {
		attr.type = PERF_TYPE_HARDWARE;
		attr.config = PERF_COUNT_HW_CPU_CYCLES;
		attr.freq = 1;
		attr.sample_freq = (unsigned)hz;
	}
	return (int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static int explain(int source, int code, struct error *error)
{
	if (source != SOURCE_CYCLES || (code != ENOENT && code != EOPNOTSUPP && code != ENODEV))
		return access_explain_perf(code, error);
	fail(error,
	     "this machine has no PMU that can sample cycles; use the source jitter, or give "
	     "the virtual machine a PMU");
	return FEATURE_UNSUPPORTED;
}

/* By opening one event of each kind. */
void sampler_probe(struct kernel *kernel)
{
	static const int sources[] = { SOURCE_JITTER, SOURCE_CLOCK, SOURCE_CYCLES };
	struct error why;

	for (size_t i = 0; i < COUNT_OF(sources); i++) {
		int fd = sampler_open_event(sources[i], 1, sched_getcpu());

		if (fd >= 0)
			close(fd);
		else
			features_set(kernel, sources[i], explain(sources[i], errno, &why),
				     why.text);
	}
}

static long kernel_rate_limit(void)
{
	return file_number("/proc/sys/kernel/perf_event_max_sample_rate", TIMER_HZ_MAX);
}

/* Jitter's shortest period must be within the limit too. */
int sampler_rate_limit(int source)
{
	double limit = (double)MIN(kernel_rate_limit(), TIMER_HZ_MAX);

	return (int)round(source == SOURCE_JITTER ? limit * (1 - JITTER_SPREAD) : limit);
}

static bool check_rate(struct source source, struct error *error)
{
	long sysctl = kernel_rate_limit();

	if (source.hz <= sampler_rate_limit(source.name))
		return true;
	return fail_usage(
		error,
		"%d Hz is beyond the limit of %d Hz for %s: "
		"kernel.perf_event_max_sample_rate is %ld%s; %s",
		source.hz, sampler_rate_limit(source.name), source_names[source.name], sysctl,
		source.name == SOURCE_JITTER ? ", and jitter needs 30% to spare" : "",
		sysctl < TIMER_HZ_MAX ? "raise that sysctl, or lower the rate"
				      : "perf's timer needs 10 us a sample, so lower the rate");
}

/* Returns an errno. The tick needs no event, and neither does a CPU that is not sampled. */
static int open_cpu(struct sampler *sampler, int cpu)
{
	struct sampled_cpu *slot = &sampler->cpus[cpu];

	if (sampler->source.name == SOURCE_TICK || sampler_unsampled(sampler, cpu) != NONE)
		return 0;
	slot->fd = sampler_open_event(sampler->source.name, sampler->source.hz, cpu);
	if (slot->fd < 0)
		return errno;
	if (ioctl(slot->fd, PERF_EVENT_IOC_SET_BPF,
		  bpf_program__fd(sampler->kernel->samples->progs.on_perf_sample)))
		return errno;
	return 0;
}

static void close_cpu(struct sampled_cpu *slot)
{
	if (slot->fd >= 0)
		close(slot->fd);
	slot->fd = -1;
}

struct sampler *sampler_open(struct kernel *kernel, struct source source,
			     const struct cpuset *chosen, struct error *error)
{
	int limit = kernel->machine.cpu_limit;

	if (source.name != SOURCE_NONE && !kernel_has(kernel, source.name)) {
		fail(error, "no source %s: %s", source_names[source.name],
		     kernel->features[source.name].why);
		return NULL;
	}
	if (source.name == SOURCE_TICK)
		source.hz = (int)round((double)NS_PER_SEC / (double)kernel->machine.tick_ns);
	else if (source.name == SOURCE_NONE)
		source.hz = NONE;
	else if (!check_rate(source, error))
		return NULL;
	if (source_interrupts(source.name) &&
	    !access_has_descriptors(
		    (size_t)MIN(cpuset_count(chosen), cpuset_count(&kernel->machine.present)))) {
		access_explain_descriptors(error);
		return NULL;
	}

	struct sampler *sampler =
		xcalloc(1, sizeof(*sampler) + (size_t)limit * sizeof(sampler->cpus[0]));

	*sampler = (struct sampler){ .kernel = kernel,
				     .source = source,
				     .chosen = *chosen,
				     .random = random_seeded(clock_now()),
				     .next_redraw_ns = NEVER };
	for (int cpu = 0; cpu < limit; cpu++)
		sampler->cpus[cpu] =
			(struct sampled_cpu){ .fd = -1,
					      .trouble = NONE,
					      .hotplug_steps = kernel->states[cpu].hotplug_steps };
	machine_refresh(&kernel->machine);
	for (int cpu = 0; cpu < limit; cpu++) {
		int code = open_cpu(sampler, cpu);

		/* ENODEV: it has just gone offline. */
		if (code && code != ENODEV) {
			explain(source.name, code, error);
			sampler_close(sampler);
			return NULL;
		}
	}
	return sampler;
}

int sampler_unsampled(const struct sampler *sampler, int cpu)
{
	const struct machine *machine = &sampler->kernel->machine;

	if (!cpuset_has(&machine->online, cpu))
		return UNSAMPLED_OFFLINE;
	if (sampler->source.name == SOURCE_NONE)
		return UNSAMPLED_NO_SOURCE;
	if (!cpuset_has(&sampler->chosen, cpu))
		return cpuset_has(&machine->isolated, cpu) ? UNSAMPLED_ISOLATED
							   : UNSAMPLED_LEFT_OUT;
	if (sampler->source.name == SOURCE_TICK && cpuset_has(&machine->nohz_full, cpu))
		return UNSAMPLED_NOHZ_FULL;
	return sampler->cpus[cpu].trouble;
}

/* Ends the running stretch at `now`, given the bank's weights so far. */
static void end_stretch(struct sampled_cpu *slot, const struct cpu_state *state,
			const __u64 *weight, uint64_t now)
{
	uint64_t part[CLASS_COUNT], period = state->period_ns, began = state->restart_ns;

	for (int i = 0; i < CLASS_COUNT; i++) {
		uint64_t total = __atomic_load_n(&weight[i], __ATOMIC_RELAXED);

		part[i] = total - slot->stretch_weight[i];
		slot->stretch_weight[i] = total;
	}
	if (period && began && now > began)
		stretches_add(
			&slot->seen.stretches, part,
			((now - began) / period - (MAX(slot->stretch_ns, began) - began) / period) *
				period);
	slot->stretch_ns = now;
}

/*
 * Begins a period of a new length on that CPU. While `restart_ns` is 0, the program takes no sample
 * to be overdue, as it cannot know when one is due.
 */
static void restart(struct sampler *sampler, int cpu, bool first)
{
	struct kernel *kernel = sampler->kernel;
	struct sampled_cpu *slot = &sampler->cpus[cpu];
	struct cpu_state *state = &kernel->states[cpu];
	uint64_t period = NS_PER_SEC / (uint64_t)sampler->source.hz, began = state->restart_ns;
	uint64_t frame_start = kernel->control->bank[kernel_bank(kernel)].start_ns;

	if (sampler->source.name == SOURCE_JITTER)
		period = jitter_period(&sampler->random, sampler->source.hz, &slot->mirror);
	if (first)
		state->period_ns = period;
	else
		end_stretch(slot, state, kernel_counts(kernel, cpu, kernel_bank(kernel))->weight,
			    clock_now());
	__atomic_store_n(&state->restart_ns, 0, __ATOMIC_SEQ_CST);
	if (slot->fd >= 0 && sampler->source.name == SOURCE_JITTER)
		ioctl(slot->fd, PERF_EVENT_IOC_PERIOD, &period);
	if (slot->fd >= 0 && first)
		ioctl(slot->fd, PERF_EVENT_IOC_ENABLE, 0);

	uint64_t now = clock_now();

	if (slot->fd >= 0)
		slot->seen.discarded_ns +=
			first ? now - frame_start : (now - began) % state->period_ns;
	state->period_ns = period;
	if (sampler->source.name != SOURCE_CYCLES)
		__atomic_store_n(&state->restart_ns, now, __ATOMIC_SEQ_CST);
}

/*
 * Tells the program after how many samples in one tick perf stops an event, so that it can name
 * that loss.
 */
static void set_throttle(struct kernel *kernel)
{
	uint64_t per_tick =
		howmany((uint64_t)kernel_rate_limit() * kernel->machine.tick_ns, NS_PER_SEC);

	kernel->control->throttle_after = (uint32_t)MAX(per_tick, 2);
}

void sampler_start(struct sampler *sampler)
{
	int count = cpuset_count(&sampler->chosen), nth = 0;
	uint64_t now = clock_now();

	set_throttle(sampler->kernel);
	if (sampler->source.name == SOURCE_JITTER)
		sampler->hold_ns = jitter_hold_ns(sampler->source.hz, count);
	cpuset_each(cpu, &sampler->chosen) {
		/* Staggered, since each redraw is a call to that CPU. */
		sampler->cpus[cpu].redraw_ns =
			now + sampler->hold_ns +
			sampler->hold_ns * (uint64_t)(nth++ / REDRAWS_TOGETHER * REDRAWS_TOGETHER) /
				(uint64_t)count;
		if (sampler_unsampled(sampler, cpu) == NONE)
			restart(sampler, cpu, true);
	}
	sampler->next_redraw_ns = now;
}

void sampler_stop(struct sampler *sampler)
{
	cpuset_each(cpu, &sampler->chosen)
		if (sampler->cpus[cpu].fd >= 0)
			ioctl(sampler->cpus[cpu].fd, PERF_EVENT_IOC_DISABLE, 0);
}

void sampler_close(struct sampler *sampler)
{
	for (int cpu = 0; sampler && cpu < sampler->kernel->machine.cpu_limit; cpu++)
		close_cpu(&sampler->cpus[cpu]);
	free(sampler);
}

/* Going offline kills a CPU's event for good, also when it is back before we look. */
static void follow_hotplug(struct sampler *sampler)
{
	struct kernel *kernel = sampler->kernel;

	for (int cpu = 0; cpu < kernel->machine.cpu_limit; cpu++) {
		struct sampled_cpu *slot = &sampler->cpus[cpu];
		uint64_t steps =
			__atomic_load_n(&kernel->states[cpu].hotplug_steps, __ATOMIC_SEQ_CST);

		if (steps == slot->hotplug_steps)
			continue;
		slot->hotplug_steps = steps;
		machine_refresh(&kernel->machine);
		close_cpu(slot);
		slot->trouble = NONE;
		kernel->states[cpu].restart_ns = 0;

		bool opened = !open_cpu(sampler, cpu);

		if (opened && sampler_unsampled(sampler, cpu) == NONE)
			restart(sampler, cpu, true);
		slot->trouble = opened ? UNSAMPLED_HOTPLUG : UNSAMPLED_REFUSED;
	}
}

uint64_t sampler_step(struct sampler *sampler)
{
	uint64_t now = clock_now();

	follow_hotplug(sampler);
	if (now < sampler->next_redraw_ns)
		return sampler->next_redraw_ns;
	sampler->next_redraw_ns = now + HOTPLUG_CHECK_NS;
	cpuset_each(cpu, &sampler->chosen) {
		struct sampled_cpu *slot = &sampler->cpus[cpu];

		if (!sampler->hold_ns || slot->fd < 0)
			continue;
		if (slot->redraw_ns <= now) {
			restart(sampler, cpu, false);
			slot->redraw_ns +=
				((now - slot->redraw_ns) / sampler->hold_ns + 1) * sampler->hold_ns;
		}
		sampler->next_redraw_ns = MIN(sampler->next_redraw_ns, slot->redraw_ns);
	}
	return sampler->next_redraw_ns;
}

struct observation sampler_observe(struct sampler *sampler, int cpu, unsigned bank, uint64_t start,
				   uint64_t end)
{
	const struct cpu_bank *counts = kernel_counts(sampler->kernel, cpu, bank);
	const struct cpu_state *state = &sampler->kernel->states[cpu];
	struct sampled_cpu *slot = &sampler->cpus[cpu];

	end_stretch(slot, state, counts->weight, end);

	struct observation seen = slot->seen;

	seen.cycles = sampler->source.name == SOURCE_CYCLES;
	seen.wall_ns = end - start;
	seen.period_ns = state->period_ns;
	seen.missed_ns = counts->missed_ns;
	memcpy(seen.weight, counts->weight, sizeof(seen.weight));
	memset(slot->stretch_weight, 0, sizeof(slot->stretch_weight));
	slot->seen = (struct observation){ 0 };
	if (slot->trouble == UNSAMPLED_HOTPLUG)
		slot->trouble = NONE;
	return seen;
}
