/*
 * The disks instrument: when its programs are there, and how their rows become a frame's section.
 */
#include <errno.h>

#include "base/clock.h"
#include "collect/bpf/features.h"
#include "collect/disks/diskstats.h"
#include "collect/disks/file_rows.h"
#include "collect/instrument.h"
#include "stats/resources/disk_rivals.h"

#include "disks.skel.h"

#define SHARDS_MAX 8

/* The ends come first, so that no transfer is seen to begin and not to end. */
static const struct object_hook hooks[] = {
	{ "block_rq_complete", "disk_complete" },  { "block_bio_complete", "disk_complete_bio" },
	{ "block_rq_issue", "disk_issue" },	   { "block_bio_queue", "disk_queue" },
	{ "writeback_dirty_folio", "disk_dirty" }, { 0 },
};

struct disk_gathering {
	struct object *object; /* NULL on a kernel that lacks the hooks */
	struct disk_limits limits;
	struct file_rows files;
	struct diskstats diskstats;
	__u64 *disk_tags; /* these two are the programs' own memory */
	struct disk_row *disks;
};

/* Sets do not fill evenly, and disks may come while we run. */
static struct disk_limits limits_for(uint32_t cpus)
{
	uint32_t shards = MIN(howmany(cpus, 4), SHARDS_MAX), scale = MIN(cpus, 256);

	return (struct disk_limits){
		.bio_sets = (32768 + 512 * scale) / CACHE_WAYS,
		.issue_sets = (16384 + 512 * scale) / CACHE_WAYS,
		.name_sets = (4096 + 32 * scale) / SLOT_WAYS,
		.disk_sets = howmany((2 * (uint32_t)MIN(diskstats_count(), 1024) + 16) * shards,
				     SLOT_WAYS),
		.shards = shards,
	};
}

static int load(struct disk_gathering *disks, struct kernel *kernel)
{
	struct disks_bpf *skeleton = OBJECT_OPEN(disks->object, kernel, disks);
	const struct disk_limits limits = disks->limits = limits_for(kernel->constants.cpu_limit);
	struct file_rows *files = &disks->files;

	if (!skeleton)
		return errno;
	files->buffers = buffered_rows_for(kernel);
	files->name_slots = slots_in(limits.name_sets);
	skeleton->rodata->disk_limits = limits;
	skeleton->rodata->buffer_sets = files->buffers.slots / SLOT_WAYS;

	const __typeof__(skeleton->maps) *maps = &skeleton->maps;

	return object_load(
		disks->object,
		OBJECT_MAPS({ maps->row_buffers, 1, &files->buffers.shared },
			    { maps->buffer_tags, 2 * files->buffers.slots / SLOT_WAYS,
			      &files->buffers.tags },
			    { maps->file_rows, 2 * files->buffers.slots, &files->rows },
			    { maps->name_tags, 2 * limits.name_sets, &files->name_tags },
			    { maps->file_names, 2 * files->name_slots, &files->names },
			    { maps->disk_tags, 2 * limits.disk_sets, &disks->disk_tags },
			    { maps->disk_rows, 2 * slots_in(limits.disk_sets), &disks->disks },
			    { maps->queued_bios, limits.bio_sets * CACHE_WAYS },
			    { maps->issued_transfers, limits.issue_sets * CACHE_WAYS }));
}

/* Only --check pays for loading the programs just to see. */
static void check(void *self, struct collection *collection)
{
	struct kernel *kernel = &collection->kernel;
	struct disk_gathering trial = { 0 };

	if (features_require_hooks(kernel, FEATURE_FILES, hooks, "the names of files") &&
	    collection->setup.check)
		features_note_load(kernel, FEATURE_FILES, load(&trial, kernel));
	object_close(trial.object);
}

static bool wanted(const struct settings *settings)
{
	return settings->io;
}

/* The network is worth having without the disks. */
static bool open_disks(void *self, struct collection *collection, struct error *error)
{
	struct disk_gathering *disks = self;
	struct kernel *kernel = &collection->kernel;
	int code = 0;

	if (kernel_has(kernel, FEATURE_FILES)) {
		code = load(disks, kernel);
		code = code ? code : object_attach(disks->object, hooks);
	} else if (kernel_has(kernel, FEATURE_CONNECTIONS)) {
		kernel->notice = text_sentence("there is no disk traffic here: %.600s",
					       kernel->features[FEATURE_FILES].why);
		return true;
	}
	return features_explain(kernel, FEATURE_FILES, code, "there is no disk traffic here",
				error);
}

static void arm(void *self, struct collection *collection)
{
	struct disk_gathering *disks = self;

	if (!disks->object)
		return;
	buffered_rows_arm(&disks->files.buffers);
	if (collection->origin)
		diskstats_read(&disks->diskstats);
}

struct disk_reading {
	struct disk_gathering *disks;
	struct arena arena;
};

static void take_disk(void *context, size_t slot)
{
	struct disk_reading *reading = context;
	struct disk_row *row = &reading->disks->disks[slot];
	struct disk disk = { row->name,		 row->bytes[0], row->bytes[1], row->count,
			     row->least_busy_ns, row->flushes,	row->flush_ns };

	banks_take_hist(&disk.ns, &reading->arena, &row->ns, 1, 0);
	banks_take_hist(&disk.queue_ns, &reading->arena, &row->queue_ns, 1, 0);
	banks_take_hist(&disk.device_ns, &reading->arena, &row->device_ns, 1, 0);
	disks_count(&reading->disks->files.sum, &disk);
	memset(row, 0, offsetof(struct disk_row, ns));
}

static void read_bank(void *self, struct reading *reading)
{
	struct disk_gathering *disks = self;
	struct disk_reading own = { disks };
	struct disk_io *io = &disks->files.sum.frame.disk_io;
	size_t slots = slots_in(disks->limits.disk_sets);

	if (!disks->object)
		return;
	file_rows_drain(&disks->files);
	slots_drain(disks->disk_tags, reading->bank * slots, slots, take_disk, &own);
	diskstats_complete(&disks->diskstats, &disks->files.sum, reading->end - reading->start);
	io->known = true;
	disk_rivals_find(io, &reading->frame->waits, reading->arena);
	disks_fit(io, FILES_MAX);
	reading->frame->disk_io = disks_copy(io, reading->arena);
	file_rows_end_frame(&disks->files);
	arena_free(&own.arena);
}

static uint64_t step(void *self, struct collection *collection)
{
	struct disk_gathering *disks = self;
	uint64_t next = NEVER;

	if (!disks->object)
		return next;
	if (!disks->diskstats.has_begun)
		diskstats_read(&disks->diskstats);
	if (buffered_rows_turn(&disks->files.buffers, disks->files.name_slots / 4, &next))
		file_rows_drain(&disks->files);
	return next;
}

static void close_disks(void *self)
{
	struct disk_gathering *disks = self;

	object_close(disks->object);
	file_rows_free(&disks->files);
	map_clear(&disks->diskstats.disks);
}

const struct instrument disks_instrument = {
	.size = sizeof(struct disk_gathering),
	.check = check,
	.wanted = wanted,
	.open = open_disks,
	.arm = arm,
	.read = read_bank,
	.step = step,
	.close = close_disks,
};
