/* What one perf event, as the BPF iterator found it, says of its owner's ring. */
#pragma once

#include "collect/bpf/kernel.h"
#include "collect/rings/tracker.h"

#include "bpf/rings/rings.h"

/* Whose row an event or a map is in. It stays with the first process that was seen to hold it. */
struct holder {
	int pid;
	char comm[COMM_SIZE];
	bool stopped;
};

/* Several events can write to one buffer. Only the first speaks for its size and its bytes. */
void perf_note_event(struct ring_tracker *tracker, const struct found_ring *event,
		     const struct holder *holder, bool first_of_buffer);
