/*
 * Who has dirtied how much of each file. Pages are written later and by another task, so what
 * reaches the disk of a file is set against this. Each gets what it dirtied once all is written.
 */
#pragma once

#include "base/map.h"
#include "model/resources/disks.h"

/* Zeroed, it is empty. */
struct dirtiers {
	struct map files; /* by their ids */
};

/* `row` has the process, what it calls the file, and the bytes as write_bytes. */
void dirtiers_add(struct dirtiers *dirtiers, uint64_t file, const struct file_io *row,
		  uint64_t now);
/* Counts a row of writeback in the sum, for its dirtiers. What none has dirtied stays its own. */
void dirtiers_share(struct dirtiers *dirtiers, uint64_t file, const struct file_io *written,
		    struct frame_sum *sum);
/*
 * Forgets what has not been written for long, as a file can be deleted first, and stays in bounds.
 */
void dirtiers_age(struct dirtiers *dirtiers, uint64_t now);
void dirtiers_free(struct dirtiers *dirtiers);
