#include "collect/disks/diskstats.h"

#include <glob.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

#define SECTOR_BYTES 512
#define FIELDS_NEEDED 15
#define BRIEF_IN_FRAME 10 /* a request is brief if a frame has room for so many */

enum {
	FIELD_READ_SECTORS = 2,
	FIELD_WRITTEN_SECTORS = 6,
	FIELD_IN_FLIGHT = 8,
	FIELD_BUSY_MS = 9,
	FIELD_DISCARD_MS = 14
};

#define NAME_SIZE 32

struct disk_totals {
	char name[NAME_SIZE];
	uint64_t bytes[2]; /* read and written */
	uint64_t busy_ns, discard_ns, in_flight;
};

struct known_disk {
	struct disk_totals read, before; /* the last reading, and the one that a frame has used */
	int64_t missing[2];		 /* the kernel's bytes less ours, so far */
};

static bool parse_line(const char *line, struct disk_totals *totals)
{
	uint64_t fields[FIELDS_NEEDED];
	int length = 0;

	*totals = (struct disk_totals){ 0 };
	if (sscanf(line, "%*s %*s %31s%n", totals->name, &length) != 1)
		return false;
	line += length;
	for (int i = 0; i < FIELDS_NEEDED; i++) {
		char *end;

		fields[i] = strtoull(line, &end, 10);
		if (end == line)
			return false;
		line = end;
	}
	totals->bytes[0] = fields[FIELD_READ_SECTORS] * SECTOR_BYTES;
	totals->bytes[1] = fields[FIELD_WRITTEN_SECTORS] * SECTOR_BYTES;
	totals->busy_ns = fields[FIELD_BUSY_MS] * NS_PER_MS;
	totals->discard_ns = fields[FIELD_DISCARD_MS] * NS_PER_MS;
	totals->in_flight = fields[FIELD_IN_FLIGHT];
	return true;
}

static size_t count_matches(const char *pattern)
{
	glob_t found = { 0 };

	glob(pattern, GLOB_NOSORT, NULL, &found);

	size_t count = found.gl_pathc;

	globfree(&found);
	return count;
}

size_t diskstats_count(void)
{
	return count_matches("/sys/block/*");
}

void diskstats_take_line(struct diskstats *stats, const char *line)
{
	struct disk_totals totals;

	if (!stats->disks.key_size)
		stats->disks = MAP_OF(uint64_t, struct known_disk);
	if (!parse_line(line, &totals))
		return;

	struct known_disk *disk = map_get(&stats->disks, &(uint64_t){ text_hash(totals.name) });

	/* Counts that have gone back are those of a new disk with that name. */
	if (totals.bytes[0] < disk->read.bytes[0] || totals.bytes[1] < disk->read.bytes[1])
		*disk = (struct known_disk){ 0 };
	disk->read = totals;
	if (!stats->has_begun)
		disk->before = totals;
}

void diskstats_read(struct diskstats *stats)
{
	FILE *file = fopen("/proc/diskstats", "re");
	char line[512];

	while (file && fgets(line, sizeof(line), file))
		diskstats_take_line(stats, line);
	if (file)
		fclose(file);
	stats->has_begun = true;
}

/* Not a partition, a stacked device, or the one name of several paths to an NVMe disk. */
static bool does_own_transfers(const char *name)
{
	char path[64 + NAME_SIZE];

	snprintf(path, sizeof(path), "/sys/block/%s/slaves/*", name);
	if (count_matches(path))
		return false;
	snprintf(path, sizeof(path), "/sys/block/%s/mq", name);
	return !access(path, F_OK) || !strncmp(name, "zram", 4);
}

static void add_missing(struct known_disk *known, struct frame_sum *sum)
{
	struct file_io unseen = { { NONE },
				  OF_UNSEEN,
				  known->read.name,
				  .read_bytes = (uint64_t)MAX(known->missing[0], 0),
				  .write_bytes = (uint64_t)MAX(known->missing[1], 0) };

	known->missing[0] -= (int64_t)unseen.read_bytes;
	known->missing[1] -= (int64_t)unseen.write_bytes;
	if (!file_io_bytes(&unseen) || !does_own_transfers(known->read.name))
		return;
	disks_count_file(sum, &unseen);
	disks_count(sum, &(struct disk){ known->read.name, unseen.read_bytes, unseen.write_bytes,
					 .busy_ns = UNKNOWN });
}

static uint64_t rise(uint64_t before, uint64_t after)
{
	return after - MIN(before, after);
}

/*
 * The kernel's busy time is sampled at ticks, and can be wrong tenfold for brief requests. Our own
 * times bound it, unless a request may lie across the ends of frames, or we have missed some.
 */
static uint64_t bounded_busy_ns(const struct known_disk *known, const struct disk *disk,
				uint64_t frame_ns)
{
	uint64_t ns = rise(known->before.busy_ns, known->read.busy_ns);
	uint64_t most = disk->ns.sum + disk->flush_ns +
			rise(known->before.discard_ns, known->read.discard_ns);
	bool may_hang = known->read.in_flight && known->before.in_flight;

	if (!may_hang && disk->ns.count == disk->count && known->missing[0] <= 0 &&
	    known->missing[1] <= 0)
		ns = MIN(ns, most);
	if (disk->ns.max < frame_ns / BRIEF_IN_FRAME)
		ns = MAX(ns, disk->busy_ns);
	return ns;
}

void diskstats_complete(struct diskstats *stats, struct frame_sum *sum, uint64_t frame_ns)
{
	struct known_disk *known;

	for (size_t cursor = 0; (known = map_next(&stats->disks, &cursor));)
		for (int way = 0; way < 2; way++)
			known->missing[way] +=
				(int64_t)(known->read.bytes[way] - known->before.bytes[way]);
	list_each(disk, &sum->frame.disk_io.disks) {
		known = map_find(&stats->disks, &(uint64_t){ text_hash(disk->name) });
		if (!known)
			continue;
		known->missing[0] -= (int64_t)disk->read_bytes;
		known->missing[1] -= (int64_t)disk->write_bytes;
		disk->busy_ns = bounded_busy_ns(known, disk, frame_ns);
		known->before = known->read;
	}
	/* A disk that hangs has nothing but its busy time. */
	for (size_t cursor = 0; (known = map_next(&stats->disks, &cursor));) {
		uint64_t busy_ns = rise(known->before.busy_ns, known->read.busy_ns);

		known->before = known->read;
		add_missing(known, sum);
		if (busy_ns && does_own_transfers(known->read.name))
			disks_count(sum, &(struct disk){ known->read.name, .busy_ns = busy_ns });
	}
	list_each(disk, &sum->frame.disk_io.disks)
		if (disk->busy_ns != UNKNOWN)
			disk->busy_ns = MIN(disk->busy_ns, frame_ns);
}
