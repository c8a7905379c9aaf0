#include "collect/samples/observe.h"

#include "base/clock.h"

#define IDLE_PATIENCE_NS NS_PER_SEC

/* A vCPU can be stopped in the middle of its update. Then one frame has one sleep wrong. */
uint64_t observe_idle_ns(const struct cpu_state *state, uint64_t now)
{
	uint64_t version, total, since;

	do {
		version = __atomic_load_n(&state->idle_version, __ATOMIC_SEQ_CST);
		total = __atomic_load_n(&state->idle_ns, __ATOMIC_SEQ_CST);
		since = __atomic_load_n(&state->idle_since_ns, __ATOMIC_SEQ_CST);
	} while ((version & 1 ||
		  version != __atomic_load_n(&state->idle_version, __ATOMIC_SEQ_CST)) &&
		 clock_now() < now + IDLE_PATIENCE_NS);
	return total + (since && since < now ? now - since : 0);
}

uint64_t observe_busy_ns(uint64_t ns, uint64_t idle_before, uint64_t idle_after)
{
	return ns - MIN(ns, idle_after - MIN(idle_before, idle_after));
}

/* Ends the running batch at `now`, given the bank's weights so far. */
static void end_batch(struct sampled_cpu *slot, const struct cpu_state *state, const __u64 *weight,
		      uint64_t now)
{
	uint64_t part[CLASS_COUNT], period = state->period_ns, began = state->restart_ns;
	uint64_t length = now - MIN(slot->batch_ns, now);
	uint64_t idle = slot->budget.standing.fd >= 0 ? observe_idle_ns(state, now) : 0;
	struct dozing *dozing = &slot->seen.dozing;

	for (int i = 0; i < CLASS_COUNT; i++) {
		uint64_t total = __atomic_load_n(&weight[i], __ATOMIC_RELAXED);

		part[i] = total - slot->batch_weight[i];
		slot->batch_weight[i] = total;
	}
	if (slot->budget.dozing) {
		dozing->ns += length;
		dozing->busy_ns += observe_busy_ns(length, slot->batch_idle_ns, idle);
		for (int i = 0; i < CLASS_IDLE; i++)
			dozing->busy_weight += part[i];
	} else if (period && began && now > began) {
		batches_add(
			&slot->seen.batches, part,
			((now - began) / period - (MAX(slot->batch_ns, began) - began) / period) *
				period);
	}
	slot->seconds_asked += (double)length / 1e9;
	slot->samples_asked += (double)length / 1e9 * (slot->budget.dozing ? DOZING_HZ : slot->hz);
	slot->batch_ns = now;
	slot->batch_idle_ns = idle;
}

void observe_batch(struct sampler *sampler, int cpu)
{
	const struct kernel *kernel = sampler->kernel;

	end_batch(&sampler->cpus[cpu], &kernel->states[cpu],
		  kernel_counts(kernel, cpu, kernel_bank(kernel))->weight, clock_now());
}

struct observation observe_frame(struct sampler *sampler, int cpu, unsigned bank, uint64_t start,
				 uint64_t end, double *hz)
{
	const struct cpu_bank *counts = kernel_counts(sampler->kernel, cpu, bank);
	const struct cpu_state *state = &sampler->kernel->states[cpu];
	struct sampled_cpu *slot = &sampler->cpus[cpu];

	end_batch(slot, state, counts->weight, end);

	struct observation seen = slot->seen;

	seen.cycles = sampler->source.name == SOURCE_CYCLES;
	seen.wall_ns = end - start;
	seen.period_ns = slot->budget.dozing ? slot->budget.standing.period_ns : state->period_ns;
	seen.missed_ns = counts->missed_ns;
	memcpy(seen.weight, counts->weight, sizeof(seen.weight));
	memset(slot->batch_weight, 0, sizeof(slot->batch_weight));
	slot->seen = (struct observation){ .dozing.period_ns = seen.dozing.period_ns };
	*hz = sampler->budget > 0 && slot->seconds_asked > 0
		      ? slot->samples_asked / slot->seconds_asked
		      : slot->hz;
	slot->samples_asked = slot->seconds_asked = 0;
	if (slot->trouble == UNSAMPLED_HOTPLUG)
		slot->trouble = NONE;
	return seen;
}
