/* The collector's side of bpf/common/row_buffers.h. */
#pragma once

#include "collect/bpf/object.h"

#include "bpf/common/row_buffers.h"

struct buffered_rows {
	struct kernel *kernel;
	uint32_t slots;	 /* of each buffer */
	unsigned in_use; /* by the programs */
	uint64_t busy_until;

	/* The programs' own memory. Tags are by slot. */
	struct row_buffers *shared;
	__u64 *tags;
};

/* Its `slots` grow with the machine. The caller maps the memory. */
struct buffered_rows buffered_rows_for(struct kernel *kernel);
/* Before a flip: the next bank gets the other buffer. */
void buffered_rows_arm(struct buffered_rows *rows);
/*
 * Between flips: if the buffer has `crowded` rows, it changes them over and returns true, and the
 * caller must empty it. `next` gets the time at which to look again.
 */
bool buffered_rows_turn(struct buffered_rows *rows, uint32_t crowded, uint64_t *next);

typedef void slot_visitor(void *context, size_t slot);

/* Empties the buffer that the programs have left, and adds what found no row in it to `rest`. */
void buffered_rows_drain(struct buffered_rows *rows, slot_visitor *visit, void *context,
			 struct rest_bytes *rest);
/* Visits and frees the slots in use among `count` from `first` on, of any quiet table. */
void slots_drain(__u64 *tags, size_t first, size_t count, slot_visitor *visit, void *context);
