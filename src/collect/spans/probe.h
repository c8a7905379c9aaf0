/* One span in the kernel: its own copy of the BPF object, attached by the names in its spec. */
#pragma once

#include "collect/bpf/object.h"
#include "collect/spans/counters.h"

#include "bpf/spans/span_counters.h"
#include "bpf/spans/spans.h"

struct probe {
	int kind;
	char name[3 * SPAN_NAME_SIZE]; /* in full, however it was typed */
	char module[64];	       /* that it pins, or "" */
	struct sentence keys;	       /* see struct pair */
	struct span_constants constants;
	struct spans_bpf *skeleton;
	struct span_counts_bpf *plain; /* in its place, for a count with no filter */
	struct object *object;	       /* of either */
	struct span_bank *banks;
	struct slot_set *call_tags, *caller_tags;
	struct call *calls;
	struct caller_sums *callers;
	__u64 *last_hit_ns;
	bool fresh; /* it has seen only part of the running frame */
};

struct probe *probe_open(struct kernel *kernel, const char *text, const struct counters *counters,
			 struct error *error);
void probe_close(struct probe *probe);
/* Sets the feature of func: spans, by attaching one for a moment. */
void probe_try_functions(struct kernel *kernel);
