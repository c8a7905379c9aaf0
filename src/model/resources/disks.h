/* The disks' section of a frame: what went to each and came from it, for whom and of which file. */
#pragma once

#include "base/hist.h"
#include "model/resources/process.h"

#define FILES_MAX 2048 /* rows of one frame */

/* What a transfer is of. The last is what /proc/diskstats has counted and our hooks have not. */
enum { OF_FILE, OF_METADATA, OF_JOURNAL, OF_SWAP, OF_OTHER, OF_UNSEEN, TRANSFER_KINDS };

extern const char *const transfer_kind_names[];

/* One that does the transfers itself. A stacked device, which hands them on, has no row. */
struct disk {
	const char *name;
	uint64_t read_bytes, write_bytes;
	uint64_t count;	  /* of requests that have ended */
	uint64_t busy_ns; /* by /proc/diskstats, or UNKNOWN */
	uint64_t flushes, flush_ns;
	struct hist ns, queue_ns,
		device_ns; /* of each request: all of its time, and the two parts */
};

struct file_io {
	struct process process;
	int kind;
	const char *disk, *path; /* the second is NULL where there is no file, or it has no name */
	bool deleted;
	uint64_t read_bytes, write_bytes;
	uint64_t count, ns, max_ns; /* of requests, from being queued to their end */
};

typedef LIST(struct file_io) file_io_list;

/* The bytes of the files and the rest add up to those of the disks. */
struct disk_io {
	bool known;
	LIST(struct disk) disks;
	file_io_list files;
	struct rest_bytes rest;
	uint64_t dirtied_bytes; /* by tasks that are followed, whether written yet or not */
};

static inline uint64_t file_io_bytes(const struct file_io *file)
{
	return file->read_bytes + file->write_bytes;
}

static inline uint64_t disk_bytes(const struct disk *disk)
{
	return disk->read_bytes + disk->write_bytes;
}

struct frame_sum;

/* These two add to a sum's section. */
void disks_count(struct frame_sum *sum, const struct disk *disk);
void disks_count_file(struct frame_sum *sum, const struct file_io *file);
/* Moves all but the heaviest files to the rest. If any have gone, a sum must be rebuilt. */
bool disks_fit(struct disk_io *io, size_t most);
/* With the heaviest first. */
struct disk_io disks_copy(const struct disk_io *io, struct arena *arena);
