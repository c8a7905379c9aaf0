/* What a sampler has seen of each CPU, summed batch by batch, for stats/shares.h. */
#pragma once

#include "collect/samples/sampler.h"

uint64_t observe_idle_ns(const struct cpu_state *state, uint64_t now); /* ever, by the scheduler */
/* Of the `ns` between two such readings. */
uint64_t observe_busy_ns(uint64_t ns, uint64_t idle_before, uint64_t idle_after);
/* Ends the CPU's running batch now. Call it before its period changes. */
void observe_batch(struct sampler *sampler, int cpu);
/*
 * What was seen of a CPU in the quiet bank, from `start` to `end`, and the mean of its rate. Begins
 * its next frame.
 */
struct observation observe_frame(struct sampler *sampler, int cpu, unsigned bank, uint64_t start,
				 uint64_t end, double *hz);
