#include "collect/samples/sampler.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "collect/bpf/access.h"
#include "collect/samples/events.h"
#include "collect/samples/observe.h"

#include "samples.skel.h"

#define SAMPLES_TO_PRICE_UNWINDS 16
#define HOTPLUG_CHECK_NS NS_PER_SEC
#define REDRAWS_TOGETHER 4 /* waking up costs more than a redraw does */

/* Returns an errno. */
static int open_event(const struct sampler *sampler, int cpu, int *fd)
{
	int program = bpf_program__fd(sampler->kernel->samples->progs.on_perf_sample);

	*fd = events_open(sampler->source.name, sampler->source.hz, cpu);
	return *fd < 0 || ioctl(*fd, PERF_EVENT_IOC_SET_BPF, program) ? errno : 0;
}

/* Cycles stop by themselves on an idle CPU. */
static bool can_doze(const struct sampler *sampler)
{
	return sampler->budget > 0 && sampler->source.name != SOURCE_CYCLES;
}

/* Returns an errno. The tick needs no event, and neither does a CPU that is not sampled. */
static int open_cpu(struct sampler *sampler, int cpu)
{
	struct sampled_cpu *slot = &sampler->cpus[cpu];
	struct standing_timer *slow = &slot->budget.standing;

	if (sampler->source.name == SOURCE_TICK || sampler_unsampled(sampler, cpu) != NONE)
		return 0;

	int code = open_event(sampler, cpu, &slot->fd);

	if (code || !can_doze(sampler))
		return code;
	slow->period_ns = slot->seen.dozing.period_ns = budget_dozing_period(&sampler->random);
	code = open_event(sampler, cpu, &slow->fd);
	return !code && ioctl(slow->fd, PERF_EVENT_IOC_PERIOD, &slow->period_ns) ? errno : code;
}

static void close_cpu(struct sampled_cpu *slot)
{
	if (slot->fd >= 0)
		close(slot->fd);
	if (slot->budget.standing.fd >= 0)
		close(slot->budget.standing.fd);
	slot->fd = -1;
	slot->budget = (struct budgeted_cpu){ .standing.fd = -1 };
}

struct sampler *sampler_open(struct kernel *kernel, struct source source, double budget,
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
	else if (!events_check_rate(source, error))
		return NULL;
	if (source_interrupts(source.name) &&
	    !access_has_descriptors(
		    (size_t)MIN(cpuset_count(chosen), cpuset_count(&kernel->machine.present)) *
		    (budget > 0 ? 2 : 1))) {
		access_explain_descriptors(error);
		return NULL;
	}

	struct sampler *sampler =
		xcalloc(1, sizeof(*sampler) + (size_t)limit * sizeof(sampler->cpus[0]));

	*sampler = (struct sampler){ .kernel = kernel,
				     .source = source,
				     .budget = source_interrupts(source.name) ? budget : 0,
				     .chosen = *chosen,
				     .cpu_count = cpuset_count(chosen),
				     .random = random_seeded(clock_now()),
				     .next_redraw_ns = NEVER };
	for (int cpu = 0; cpu < limit; cpu++)
		sampler->cpus[cpu] =
			(struct sampled_cpu){ .fd = -1,
					      .hz = source.hz,
					      .budget.standing.fd = -1,
					      .trouble = NONE,
					      .hotplug_steps = kernel->states[cpu].hotplug_steps };
	machine_refresh(&kernel->machine);
	for (int cpu = 0; cpu < limit; cpu++) {
		int code = open_cpu(sampler, cpu);

		/* ENODEV: it has just gone offline. */
		if (code && code != ENODEV) {
			events_explain(source.name, code, error);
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

static int rate_for(const struct sampler *sampler, const struct sampled_cpu *slot)
{
	return sampler->budget > 0
		       ? budget_hz(sampler->budget, sampler->sample_ns + slot->budget.unwind_ns,
				   sampler->source.hz)
		       : sampler->source.hz;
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
	int hz = rate_for(sampler, slot);
	uint64_t period = NS_PER_SEC / (uint64_t)hz, began = state->restart_ns;
	uint64_t frame_start = kernel->control->bank[kernel_bank(kernel)].start_ns;

	if (hz != slot->hz)
		slot->mirror = 0;
	if (sampler->source.name == SOURCE_JITTER)
		period = jitter_period(&sampler->random, hz, &slot->mirror);
	if (first) {
		state->period_ns = period;
		slot->batch_ns = slot->budget.look_ns = clock_now();
		slot->budget.idle_ns = observe_idle_ns(state, slot->budget.look_ns);
		state->sampled_busy_ns = slot->budget.look_ns - slot->budget.idle_ns;
	} else {
		observe_batch(sampler, cpu);
	}
	slot->hz = hz;
	__atomic_store_n(&state->restart_ns, 0, __ATOMIC_SEQ_CST);
	if (slot->fd >= 0 && (sampler->source.name == SOURCE_JITTER || sampler->budget > 0))
		ioctl(slot->fd, PERF_EVENT_IOC_PERIOD,
		      sampler->source.name == SOURCE_CYCLES ? &(uint64_t){ (uint64_t)hz }
							    : &period);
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

/* Stops the timer that runs, and lets the other go on from where it was stopped. */
static void swap_timers(struct sampler *sampler, int cpu)
{
	struct cpu_state *state = &sampler->kernel->states[cpu];
	struct sampled_cpu *slot = &sampler->cpus[cpu];
	struct standing_timer next = slot->budget.standing;
	uint64_t began = state->restart_ns;

	ioctl(slot->fd, PERF_EVENT_IOC_DISABLE, 0);
	observe_batch(sampler, cpu);
	__atomic_store_n(&state->restart_ns, 0, __ATOMIC_SEQ_CST);
	slot->budget.standing =
		(struct standing_timer){ slot->fd, state->period_ns,
					 (slot->batch_ns - began) % state->period_ns };
	slot->budget.dozing = !slot->budget.dozing;
	slot->fd = next.fd;
	state->period_ns = next.period_ns;
	ioctl(slot->fd, PERF_EVENT_IOC_ENABLE, 0);
	__atomic_store_n(&state->restart_ns, clock_now() - next.run_ns, __ATOMIC_SEQ_CST);
}

/* Every sample is priced as one with a stack, since a CPU can get busy at any moment. */
static void price_unwinds(struct budgeted_cpu *budget, const struct cpu_state *state)
{
	uint64_t samples = state->perf_samples, unwinds = state->sample_unwinds,
		 ns = state->sample_unwinds_ns;

	if (samples - budget->samples < SAMPLES_TO_PRICE_UNWINDS)
		return;
	budget->unwind_ns =
		(double)(ns - budget->unwinds_ns) / (double)MAX(unwinds - budget->unwinds, 1);
	budget->samples = samples;
	budget->unwinds = unwinds;
	budget->unwinds_ns = ns;
}

/* Lets a CPU doze or wakes it, and gives it another rate if its samples have changed in cost. */
static void look_at(struct sampler *sampler, int cpu)
{
	const struct cpu_state *state = &sampler->kernel->states[cpu];
	struct sampled_cpu *slot = &sampler->cpus[cpu];
	struct budgeted_cpu *budget = &slot->budget;
	uint64_t now = clock_now(), ns = now - budget->look_ns, idle = observe_idle_ns(state, now);
	bool quiet = budget_lets_doze(&budget->wakefulness,
				      observe_busy_ns(ns, budget->idle_ns, idle), ns);

	budget->look_ns = now;
	budget->idle_ns = idle;
	price_unwinds(budget, state);
	/* A period is held for so many of its own samples, so its time stands with its timer. */
	if (budget->dozing) {
		slot->redraw_ns += ns;
		observe_batch(sampler, cpu);
	}
	if (budget->dozing != (quiet && can_doze(sampler) && rate_for(sampler, slot) > DOZING_HZ))
		swap_timers(sampler, cpu);
	if (!budget->dozing && budget_needs_change(slot->hz, rate_for(sampler, slot)))
		restart(sampler, cpu, false);
}

/* For how long jitter keeps one period; 0 for the other sources. */
static uint64_t hold_of(const struct sampler *sampler, const struct sampled_cpu *slot)
{
	return sampler->source.name == SOURCE_JITTER
		       ? jitter_hold_ns(rate_for(sampler, slot), sampler->cpu_count)
		       : 0;
}

void sampler_start(struct sampler *sampler)
{
	uint64_t now = clock_now(), nth = 0;

	events_tell_throttle(sampler->kernel);
	cpuset_each(cpu, &sampler->chosen) {
		uint64_t hold = hold_of(sampler, &sampler->cpus[cpu]);

		/* Staggered, since each redraw is a call to that CPU. */
		sampler->cpus[cpu].redraw_ns =
			now + hold +
			hold * (nth++ / REDRAWS_TOGETHER * REDRAWS_TOGETHER) /
				(uint64_t)sampler->cpu_count;
		if (sampler_unsampled(sampler, cpu) == NONE)
			restart(sampler, cpu, true);
	}
	sampler->next_redraw_ns = now;
	sampler->next_look_ns = now + BUDGET_LOOK_NS;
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

/* Returns when the next one is due. */
static uint64_t redraw(struct sampler *sampler, uint64_t now)
{
	uint64_t next = now + HOTPLUG_CHECK_NS;

	cpuset_each(cpu, &sampler->chosen) {
		struct sampled_cpu *slot = &sampler->cpus[cpu];
		uint64_t hold = hold_of(sampler, slot);

		if (!hold || slot->fd < 0 || slot->budget.dozing)
			continue;
		if (slot->redraw_ns <= now) {
			restart(sampler, cpu, false);
			slot->redraw_ns += ((now - slot->redraw_ns) / hold + 1) * hold;
		}
		next = MIN(next, slot->redraw_ns);
	}
	return next;
}

/* Under a budget the redraws wait for a look, as each waking of ours is an interrupt too. */
uint64_t sampler_step(struct sampler *sampler)
{
	uint64_t now = clock_now();

	follow_hotplug(sampler);
	if (!(sampler->budget > 0)) {
		if (now >= sampler->next_redraw_ns)
			sampler->next_redraw_ns = redraw(sampler, now);
		return sampler->next_redraw_ns;
	}
	if (now < sampler->next_look_ns)
		return sampler->next_look_ns;
	cpuset_each(cpu, &sampler->chosen)
		if (sampler->cpus[cpu].fd >= 0 && sampler->cpus[cpu].trouble != UNSAMPLED_REFUSED)
			look_at(sampler, cpu);
	redraw(sampler, now);
	sampler->next_look_ns +=
		((now - sampler->next_look_ns) / BUDGET_LOOK_NS + 1) * BUDGET_LOOK_NS;
	return sampler->next_look_ns;
}
