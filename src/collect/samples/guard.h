/* The guard on costly rates: before one starts, and for as long as it runs. */
#pragma once

#include "collect/samples/sampler.h"

struct guard {
	double sample_ns; /* what one costs; NaN until it has been measured */
	int agreed_hz;	  /* the rate last started, which may start again unasked */
	bool forced;	  /* that rate is to stay, whatever it costs */
	uint64_t next_check;
};

/* Whether the sampler, which is open, may start. If not, `force` is the remedy. */
bool guard_admits(struct guard *guard, struct sampler *sampler, bool force, struct error *error);
/* Measures the running sampler if that is due. True, with the cause, if its rate must come down. */
bool guard_objects(struct guard *guard, struct sampler *sampler, struct sentence *cause);
