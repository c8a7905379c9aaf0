/* The frames of the last few seconds, which are what a live diagnosis is about. */
#pragma once

#include "feed/message.h"
#include "stats/why/evidence.h"

/* Zeroed, it is empty. */
struct recent {
	LIST(struct message *) frames; /* the oldest first */
};

void recent_add(struct recent *recent, struct message *frame);
bool recent_has(const struct recent *recent, const struct message *frame);
/* Their sum, which evidence_clear() frees. */
struct evidence recent_evidence(const struct recent *recent, const struct task_filter *filter);
void recent_clear(struct recent *recent);
