/* The BPF object that takes stacks, and the buffers in which each CPU sums them. */
#pragma once

#include "collect/bpf/kernel.h"

#include "bpf/unwind/stacks.h"

/* How much it is loaded to do. The last two each add hooks of their own to REACH_STACKS. */
enum walker_reach { REACH_NONE, REACH_FUNCTIONS, REACH_STACKS, REACH_RAISES, REACH_WAITS };

struct walker {
	struct kernel *kernel;
	struct stacks_bpf *skeleton;
	struct loader loader; /* of its own hooks and memory, which go when it does */
	enum walker_reach reach;
	uint32_t buffer_words, pages;
	uint64_t our_root; /* as a sighting would have it */

	/* The programs' own memory. */
	struct stack_control *control;
	struct slot_set *file_tags;
	struct mapped_file *files;
	char *buffers;
};

/* What a drained buffer has counted beside its records. */
struct walker_tally {
	uint64_t spent_ns;
	uint64_t unnamed; /* samples for the lists of functions that found no room */
};

typedef void stack_visitor(void *context, const struct stack_record *record, int cpu);

/* After a failure it is closed again, and `state` says whether the feature is denied. */
bool walker_open(struct walker *walker, struct kernel *kernel, enum walker_reach reach, int *state,
		 struct error *error);
void walker_close(struct walker *walker);

/* Has the file at an address of ours sighted. False if the kernel's mappings cannot be read. */
bool walker_sight(struct walker *walker, uint64_t address);
int walker_identifier(const struct walker *walker); /* for finder_open() */
bool walker_write_page(struct walker *walker, uint32_t place, const union unwind_page *page);
/*
 * Visits the records of one of each CPU's two buffers, which must be quiet, and empties it. It adds
 * what found no room there to `lost`.
 */
void walker_drain(struct walker *walker, unsigned which, stack_visitor *visit, void *context,
		  struct weight lost[USE_KINDS], struct walker_tally *tally);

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
