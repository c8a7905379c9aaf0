/* The programs' side of row_buffers.h. The object declares the rows, and has the tags from here. */
#pragma once

#include "bpf/common/slots.bpf.h"
#include "bpf/common/row_buffers.h"

const volatile __u32 buffer_sets; /* of each */

MAPPED_ARRAY(row_buffers, struct row_buffers);
MAPPED_ARRAY(buffer_tags, struct slot_set);

/* The caller must hold the bank for as long as it uses the buffer. */
static __always_inline __u32 buffer_in(__u32 bank)
{
	const volatile struct row_buffers *buffers = element(&row_buffers, 0);

	return buffers && (bank ? buffers->in_use[1] : buffers->in_use[0]);
}

static __always_inline int buffer_slot(__u32 buffer, __u64 tag)
{
	return slot_of(&buffer_tags, buffer * buffer_sets, buffer_sets, tag | 1, true);
}

/* For each new row, by which the collector knows when to come. */
static __always_inline void buffer_count_row(__u32 buffer)
{
	struct row_buffers *buffers = element(&row_buffers, 0);

	if (buffers)
		add(*(buffer ? &buffers->rows[1] : &buffers->rows[0]), 1);
}

__noinline int buffer_count_rest(__u32 buffer, __u32 followed, __u64 bytes)
{
	struct row_buffers *buffers = element(&row_buffers, 0);

	barrier_var(buffer);
	barrier_var(followed);
	if (buffers)
		add(buffers->rest[buffer & 1][followed & 1], bytes);
	return 0;
}
