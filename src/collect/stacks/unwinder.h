/* The BPF object that takes stacks, and the buffers in which each CPU sums them. */
#pragma once

#include "collect/bpf/kernel.h"

#include "bpf/unwind/stacks.h"

/* How much it is loaded to do. The last two each add hooks of their own to REACH_STACKS. */
enum unwinder_reach { REACH_NONE, REACH_FUNCTIONS, REACH_STACKS, REACH_RAISES, REACH_WAITS };

struct unwinder {
	struct kernel *kernel;
	struct stacks_bpf *skeleton;
	struct loader loader; /* of its own hooks and memory, which go when it does */
	enum unwinder_reach reach;
	uint32_t buffer_words, pages;
	uint64_t our_root; /* as a new-file event would have it */

	/* The programs' own memory. */
	struct stack_control *control;
	struct slot_set *file_tags;
	struct mapped_file *files;
	char *buffers;
};

/* What a drained buffer has counted beside its records. */
struct unwinder_tally {
	uint64_t spent_ns;
	uint64_t unnamed; /* samples for the lists of functions that found no room */
};

typedef void stack_visitor(void *context, const struct stack_record *record, int cpu);

/* After a failure it is closed again, and `state` says whether the feature is denied. */
bool unwinder_open(struct unwinder *unwinder, struct kernel *kernel, enum unwinder_reach reach,
		   int *state, struct error *error);
void unwinder_close(struct unwinder *unwinder);

/* Has the file at an address of ours reported. False if the kernel's mappings cannot be read. */
bool unwinder_report_file(struct unwinder *unwinder, uint64_t address);
int unwinder_identifier(const struct unwinder *unwinder); /* for finder_open() */
bool unwinder_write_page(struct unwinder *unwinder, uint32_t place, const union unwind_page *page);
/*
 * Visits the records of one of each CPU's two buffers, which must be quiet, and empties it. It adds
 * what found no room there to `lost`.
 */
void unwinder_drain(struct unwinder *unwinder, unsigned which, stack_visitor *visit, void *context,
		    struct weight lost[USE_KINDS], struct unwinder_tally *tally);

static inline const __u64 *record_frames(const struct stack_record *record)
{
	return (const __u64 *)(record + 1);
}

static inline struct weight record_weight(const struct sample_weight *raw)
{
	return (struct weight){ raw->count, raw->excess, raw->ns, raw->variance_us2 };
}

static inline size_t record_words(const struct stack_record *record)
{
	return RECORD_WORDS + record->kernel_frames + record->user_frames;
}
