/* What a sample costs the task that it interrupts, and which rates that allows. */
#pragma once

#include "collect/samples/sampler.h"

#define COSTLY_PCT 25.0
#define CHEAP_HZ 1000 /* up to here a rate starts before its cost is known */

/* A cost is in nanoseconds a sample, and NaN if it is unknown. */
double cost_pct(double sample_ns, double hz); /* of each sampled CPU */
bool cost_is_too_high(double sample_ns, int hz);
int cost_safe_hz(double sample_ns); /* the rate to fall back to */

/* Spins for 24 samples: of `running` if that samples this CPU often, or else of its own timer. */
double cost_measure(struct kernel *kernel, const struct sampler *running);
