/* One span in the kernel: its own copy of the BPF object, attached by the names in its spec. */
#pragma once

#include "collect/bpf/object.h"
#include "collect/spans/counters.h"
#include "collect/spans/user_probe.h"

#include "bpf/spans/span_counters.h"
#include "bpf/spans/spans.h"

/* What all spans of a run have in common. */
struct probe_context {
	struct kernel *kernel;
	const struct setup *setup;
	struct counters counters;
	uint32_t opened;     /* spans, ever */
	uint32_t trap_ns[2]; /* see uprobes_measure(); 0 until a span has needed them */
};

struct probe {
	int kind;
	char name[SPAN_PATH_SIZE + SPAN_FUNCTION_SIZE + 8]; /* in full, however it was typed */
	char module[64];				    /* that it pins, or "" */
	struct sentence keys;				    /* see struct pair */
	struct span_constants constants;
	struct spans_bpf *skeleton;
	struct span_counts_bpf *plain; /* in its place, for a count with no filter */
	struct object *object;	       /* of either */
	struct span_bank *banks;
	struct slot_set *call_tags, *caller_tags;
	struct call *calls;
	struct caller_sums *callers;
	struct account_bank *account_banks;
	struct call_account *accounts;
	struct slot_set *band_row_tags;
	struct band_row *band_rows;
	__u64 *last_hit_ns;
	struct user_probe *user; /* NULL unless its probes are in a file */
	bool fresh;		 /* it has seen only part of the running frame */
};

/* For `pid`, see user_files_open(). */
struct probe *probe_open(struct probe_context *context, const char *text, int pid,
			 struct error *error);
void probe_close(struct probe *probe);
/* A CALL_IS_ value, for the open call in that slot. */
int probe_call_standing(const struct probe *probe, size_t slot);
/* Sets the feature of func: spans, by attaching one for a moment. */
void probe_try_functions(struct kernel *kernel);
