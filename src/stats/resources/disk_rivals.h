/*
 * Joins the waits of a frame to its disks: which disk a task waited for, and who else loaded that.
 */
#pragma once

#include "model/resources/disks.h"
#include "model/waits.h"

/* Fills in the disk, the rival and, where they lack it, the file. The texts go to `arena`. */
void disk_rivals_find(const struct disk_io *io, struct waits *waits, struct arena *arena);
