/* The IPI filters, applied to what was recorded without them. */
#pragma once

#include "base/cpuset.h"
#include "feed/message.h"

/* An empty set lets every CPU pass. */
struct narrowing {
	struct cpuset from, to;
	unsigned reasons;
};

bool narrowing_set(struct narrowing *narrowing, const struct settings *settings,
		   struct error *error);
/* Changes a frame or a batch of events that has not been sent yet. */
void narrowing_apply(const struct narrowing *narrowing, struct message *message);
