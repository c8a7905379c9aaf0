/* The rate that a budget allows each CPU, and when a CPU may doze. docs/method.md has the why. */
#pragma once

#include <stdbool.h>

#include "base/clock.h"
#include "base/random.h"

#define DOZING_HZ 11
#define BUDGET_LOOK_NS (250 * NS_PER_MS)

/* From 1 to `most_hz`, for samples that cost `sample_ns` each. */
int budget_hz(double budget_pct, double sample_ns, int most_hz);
/* Whether a CPU that runs at `hz` is so far from `wanted_hz` that it is worth a restart. */
bool budget_needs_change(int hz, int wanted_hz);
/* About 1 / DOZING_HZ, and in step with nothing. */
uint64_t budget_dozing_period(struct random *random);

/* Zeroed, a CPU dozes after its first quiet look. */
struct wakefulness {
	int quiet_looks_needed;
};

/* Takes one look at a CPU, which was busy for `busy_ns` of the last `ns`. */
bool budget_lets_doze(struct wakefulness *wakefulness, uint64_t busy_ns, uint64_t ns);
