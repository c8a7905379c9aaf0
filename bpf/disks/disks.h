/* What disks.bpf.c shares with the collector, beyond shared.h. */
#pragma once

#include "bpf/common/buckets.h"
#include "bpf/common/cache.h"
#include "bpf/common/owner.h"
#include "bpf/common/paths.h"

#define DISK_NAME_SIZE 32

/* Fixed at load: the sizes of the tables. */
struct disk_limits {
	__u32 bio_sets, issue_sets;
	__u32 name_sets; /* of each buffer */
	__u32 disk_sets; /* of each bank */
	__u32 shards;	 /* rows of one disk, which the CPUs share */
};

/* What a transfer is of. These follow the model's; collect/disks/file_rows.c asserts it. */
enum { DATA_FILE, DATA_METADATA, DATA_JOURNAL, DATA_SWAP, DATA_OTHER };

/* Who has asked for a transfer, and of what. */
struct transfer_origin {
	struct owner owner;
	__u64 file; /* an id of its inode, or 0 */
	__u64 name; /* an id of its path as that process has it, or 0 */
	__u32 kind;
	__u32 is_writeback; /* so it is really for those who dirtied the pages */
};

/* By the bio's list of pages, which its parts and its copies in a stacked device share. */
struct queued_bio {
	struct cache_head head; /* used_ns is when it was queued */
	struct transfer_origin origin;
	__u64 stacked_disk; /* to which it was given, if that hands it on; else 0 */
};

/* By the request, or by the bio for a disk that takes those. By a disk, used_ns is its last end. */
struct issued_transfer {
	struct cache_head head; /* used_ns is when the device got it */
	__u64 bytes;		/* of a bio, which may have none left at its end */
};

struct file_row {
	struct transfer_origin origin;
	char disk[DISK_NAME_SIZE]; /* empty for pages that were dirtied */
	__u64 is_described;
	__u64 bytes[2]; /* read, and written or dirtied */
	__u64 count, ns, max_ns;
};

struct file_name {
	__u32 is_taken, is_deleted;
	struct path_names path; /* empty if it has none */
};

struct disk_row {
	char name[DISK_NAME_SIZE];
	__u64 bytes[2];
	__u64 count, flushes, flush_ns;
	__u64 least_busy_ns;
	struct raw_hist ns, queue_ns, device_ns;
};
