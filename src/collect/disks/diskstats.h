/* /proc/diskstats, which gives each disk's busy time and shows what our hooks have missed. */
#pragma once

#include "model/sum.h"

#define DISKSTATS_NAME_SIZE 32

struct disk_totals {
	char name[DISKSTATS_NAME_SIZE];
	uint64_t bytes[2]; /* read and written */
	uint64_t busy_ns;
};

/* Zeroed, it has not begun. */
struct diskstats {
	struct map disks; /* by the hash of their names */
};

bool diskstats_parse_line(const char *line, struct disk_totals *totals);
size_t diskstats_count(void); /* of whole disks */
/*
 * The first reading must come after our counting has begun, and each later one before a flip. Then
 * our sum can be below the kernel's only if we have missed something.
 */
void diskstats_read(struct diskstats *stats);
/* Adds the busy times to the sum of a frame, and the bytes that it lacks as rows of their own. */
void diskstats_complete(struct diskstats *stats, struct frame_sum *sum);
