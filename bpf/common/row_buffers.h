/*
 * Two tables of slots.h, for rows of which a frame can have far more than a table holds. The
 * programs fill one while the collector empties the other, which it does also within a frame.
 */
#pragma once

struct row_buffers {
	__u32 in_use[2];  /* by bank */
	__u32 rows[2];	  /* that each buffer has */
	__u64 rest[2][2]; /* bytes that found no row: by buffer, and by whether they are followed */
};
