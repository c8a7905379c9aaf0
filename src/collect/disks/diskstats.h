/* /proc/diskstats, which gives each disk's busy time and shows what our hooks have missed. */
#pragma once

#include "model/sum.h"

/* Zeroed, it has not begun. */
struct diskstats {
	struct map disks; /* by the hash of their names */
	bool has_begun;
};

size_t diskstats_count(void); /* of whole disks */
/*
 * The first reading must come after our counting has begun, and each later one before a flip. Then
 * our sum can be below the kernel's only if we have missed something.
 */
void diskstats_read(struct diskstats *stats);
void diskstats_take_line(struct diskstats *stats, const char *line); /* of such a reading */
/*
 * Gives the sum of a frame its busy times, of which it has only the least, and the bytes that it
 * lacks as rows of their own.
 */
void diskstats_complete(struct diskstats *stats, struct frame_sum *sum, uint64_t frame_ns);
