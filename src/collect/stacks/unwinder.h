/* The BPF object that takes samples' stacks, with the tables and buffers that all takers share. */
#pragma once

#include "collect/bpf/object.h"
#include "collect/symbols/symbol_table.h"

#include "bpf/unwind/stacks.h"

/* How much it is loaded to do: for the innermost function alone, it needs no unwind tables. */
enum unwinder_reach { REACH_NONE, REACH_FUNCTIONS, REACH_STACKS };

struct unwinder {
	struct kernel *kernel;
	struct stacks_bpf *skeleton;
	struct object *object;
	struct object *for_ticks; /* NULL until the tick is the source */
	enum unwinder_reach reach;
	struct stack_limits limits;
	uint32_t pages;
	uint64_t our_root; /* as a new-file event would have it */

	/* The programs' own memory. */
	struct stack_control *control;
	struct slot_set *file_tags;
	struct mapped_file *files;
	char *buffers, *pools;

	bool has_python; /* all takers have that stage */
};

/* What a drained buffer has counted beside its records. */
struct unwinder_tally {
	uint64_t spent_ns, spent_by_hooks_ns;
	uint64_t unnamed; /* samples for the lists of functions that found no room */
};

typedef void stack_visitor(void *context, const struct stack_record *record, int cpu);

typedef void attachment_visitor(void *context, const struct attachment *attachment);

/* What found no room in the buffers, by its use. */
struct lost_weights {
	struct weight stacks[STACKS_KINDS], command, subject;
};

/* Returns an errno. After a failure it is closed again. */
int unwinder_open(struct unwinder *unwinder, struct kernel *kernel, enum unwinder_reach reach);
int unwinder_take_ticks(struct unwinder *unwinder); /* returns an errno */
/* Joins each taker of a loaded object to its stages, and keeps those from being attached. */
int unwinder_link_stages(const struct unwinder *unwinder, const struct object *object);
/* Gives the stage for Python to all takers, also to those that come later. Returns an errno. */
int unwinder_add_python(struct unwinder *unwinder);
void unwinder_close(struct unwinder *unwinder);

/* Has the file at an address of ours reported. False if the kernel's mappings cannot be read. */
bool unwinder_report_file(struct unwinder *unwinder, uint64_t address);
int unwinder_identifier(const struct unwinder *unwinder); /* for finder_open() */
/* Its rows and then its rules, to the pages from that place on. */
bool unwinder_write_table(struct unwinder *unwinder, uint32_t place,
			  const struct symbol_table *table);
/* Visits those of a quiet pool that others refer to by their keys. */
void unwinder_visit_pool(const struct unwinder *unwinder, unsigned which, attachment_visitor *visit,
			 void *context);
/* That of a record which is being drained, or NULL. */
const struct stack_dump *unwinder_dump(const struct unwinder *unwinder, unsigned which,
				       const struct stack_record *record);
/*
 * Visits the records of one of each CPU's two buffers, which must be quiet, and empties it and
 * its pool. It adds what found no room there to `lost`.
 */
void unwinder_drain(struct unwinder *unwinder, unsigned which, stack_visitor *visit, void *context,
		    struct lost_weights *lost, struct unwinder_tally *tally);

static inline const __u64 *record_frames(const struct stack_record *record)
{
	return (const __u64 *)(record + 1);
}

static inline const __u64 *record_runtime_frames(const struct stack_record *record)
{
	return record_frames(record) + record->kernel_frames + record->user_frames;
}

static inline struct weight record_weight(const struct sample_weight *raw)
{
	return (struct weight){ raw->count, raw->excess, raw->ns, raw->variance_us2 };
}

static inline size_t record_words(const struct stack_record *record)
{
	return RECORD_WORDS + record->kernel_frames + record->user_frames + record->runtime_frames;
}
