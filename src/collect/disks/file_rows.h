/* From the programs' rows of files, and the names that come with them, to a frame's. */
#pragma once

#include "collect/bpf/row_buffers.h"
#include "collect/disks/dirtiers.h"
#include "model/sum.h"

#include "bpf/disks/disks.h"

struct file_rows {
	struct buffered_rows buffers;
	uint32_t name_slots; /* of each buffer */

	/* The programs' own memory. */
	struct file_row *rows;
	__u64 *name_tags;
	struct file_name *names;

	struct map paths; /* by the ids of names */
	struct dirtiers dirtiers;
	struct frame_sum sum; /* of the running frame */
};

/* Takes the buffer that the programs have left into the sum. */
void file_rows_drain(struct file_rows *rows);
void file_rows_end_frame(struct file_rows *rows); /* empties the sum */
void file_rows_free(struct file_rows *rows);
