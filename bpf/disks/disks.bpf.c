/*
 * Follows each bio from the task that queues it to its end, where the bytes are counted for the
 * disk and for that task and file at once. So the rows of files add up to those of disks.
 */
#include "bpf/common/cache.bpf.h"
#include "bpf/common/histogram.bpf.h"
#include "bpf/common/meter.bpf.h"
#include "bpf/common/no_locks.bpf.h"
#include "bpf/common/owner.bpf.h"
#include "bpf/disks/bio_data.bpf.h"
#include "bpf/disks/file_names.bpf.h"

#define BIOS_MAX 8192 /* of one request */
/* The CPUs share the time of a disk's last end, and write it no more often. */
#define BUSY_STEP_NS 5000

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct request_queue {
	struct gendisk *disk;
};

struct request {
	struct request_queue *q;
	__u32 cmd_flags;
	unsigned int __data_len;
	struct bio *bio;
};

#pragma clang attribute pop

MAPPED_ARRAY(queued_bios, struct queued_bio);
MAPPED_ARRAY(issued_transfers, struct issued_transfer);
MAPPED_ARRAY(file_rows, struct file_row);
MAPPED_ARRAY(disk_tags, struct slot_set); /* the first bank's, then the second's */
MAPPED_ARRAY(disk_rows, struct disk_row);

/* Device mapper, md and their like list the disks that they hand their transfers on to. */
static __always_inline bool is_stacked(struct gendisk *disk)
{
	if (!bpf_core_field_exists(disk->slave_bdevs))
		return false;

	struct list_head *first = disk->slave_bdevs.next;

	return first->next != first;
}

static __always_inline __u64 key_of_bio(__u64 bio, __u64 pages)
{
	return pages ? pages : bio;
}

__noinline int describe_origin(struct transfer_origin *origin, const struct bio_data *data,
			       __u32 buffer)
{
	if (!origin || !data)
		return 0;

	struct inode *inode = (void *)data->inode;

	current_owner(&origin->owner);
	origin->kind = data->kind;
	origin->file = origin->name = 0;
	if (!inode)
		return 0;
	origin->file = slot_mix(slot_mix(data->inode, BPF_CORE_READ(inode, i_ino)),
				BPF_CORE_READ(inode, i_generation));
	if (data->kind == DATA_FILE && may_name(&origin->owner))
		origin->name = name_file(origin->file, data->inode, data->file, buffer);
	return 0;
}

static __always_inline struct issued_transfer *note_issue(__u64 key, __u64 now)
{
	return cache_take(&issued_transfers, disk_limits.issue_sets, key, now,
			  sizeof(struct issued_transfer));
}

/* A copy that a stacked device hands on has an origin already, and the current task is not it. */
__noinline int is_handed_on(__u64 key, __u64 disk)
{
	const struct queued_bio *queued = cache_find(&queued_bios, disk_limits.bio_sets, key);

	return queued && queued->stacked_disk && queued->stacked_disk != disk;
}

__noinline int note_bio_issue(__u64 bio, __u64 bytes, __u64 now)
{
	struct issued_transfer *issued = note_issue(bio, now);

	if (issued)
		issued->bytes = bytes;
	return 0;
}

HOOK("tp_btf/block_bio_queue", disk_queue)
{
	struct bio *bio = (void *)ctx[0];
	struct gendisk *disk = bio->bi_bdev->bd_disk;
	__u32 flags = bio->bi_opf;

	if (!moves_data(flags) || !bio->bi_iter.bi_size)
		return;

	__u64 address = as_number(bio), now = bpf_ktime_get_ns();
	__u64 key = key_of_bio(address, (__u64)BPF_CORE_READ(bio, bi_io_vec));
	bool hands_on = is_stacked(disk);
	struct bio_data data = {};
	struct scope scope;

	if (!hands_on && disk->fops->submit_bio)
		note_bio_issue(address, bio->bi_iter.bi_size, now);
	if (bio->bi_flags & BIO_CLONED_FLAG && is_handed_on(key, as_number(disk)))
		return;

	struct queued_bio *queued =
		cache_take(&queued_bios, disk_limits.bio_sets, key, now, sizeof(*queued));

	if (!queued || !scope_enter(&scope))
		return;
	examine_bio(&data, address, (__u64)BPF_CORE_READ(bio, bi_private), flags);
	describe_origin(&queued->origin, &data, buffer_in(scope.bank));
	queued->origin.is_writeback = data.is_cached & flags;
	queued->stacked_disk = hands_on ? as_number(disk) : 0;
	scope_leave(&scope);
}

PROGRAM("raw_tp/block_rq_issue", disk_issue, note_issue(ctx[0], bpf_ktime_get_ns()))

/* Bytes that have come from a disk or reached it, on their way into the rows of their bios. */
struct completion {
	__u64 now, disk, bio;
	__u64 issued_ns, queued_ns; /* the second is that of its oldest bio; either may be 0 */
	__u64 left;		    /* bytes */
	__u64 last_tag;		    /* of a row, in which the request has been counted */
	__u32 is_write, ends, buffer, epoch;
};

__noinline int count_full_table(__u32 epoch)
{
	struct scope scope;

	if (scope_within(&scope, epoch))
		add(scope.counts->full[FULL_FILES], 1);
	return 0;
}

static __always_inline __u64 tag_of_row(const struct transfer_origin *origin, __u64 disk)
{
	return slot_mix(
		slot_mix(slot_mix(tag_of_owner(&origin->owner), origin->file), origin->name + disk),
		origin->kind * 2 + origin->is_writeback);
}

/* Two that describe one row at once write the same. */
static __always_inline struct file_row *row_of_origin(const struct transfer_origin *origin,
						      __u64 disk, __u64 tag, __u32 buffer)
{
	struct file_row *row = element(&file_rows, buffer_slot(buffer, tag));

	if (!row || row->is_described)
		return row;
	row->origin = *origin;
	if (disk)
		bpf_core_read_str(row->disk, sizeof(row->disk),
				  &((struct gendisk *)disk)->disk_name);
	row->is_described = true;
	buffer_count_row(buffer);
	return row;
}

/* What was queued before we began, or so long ago that it has lost its entry, has no origin. */
static const struct queued_bio unknown_bio = { .origin.kind = DATA_OTHER };

__noinline int charge_origin(struct completion *done, const struct queued_bio *queued, __u64 bytes)
{
	if (!done || !queued)
		return 0;

	__u64 tag = tag_of_row(&queued->origin, done->disk), since = queued->head.used_ns;
	struct file_row *row = row_of_origin(&queued->origin, done->disk, tag, done->buffer);

	if (since && (!done->queued_ns || since < done->queued_ns))
		done->queued_ns = since;
	if (!row) {
		buffer_count_rest(done->buffer, queued->origin.owner.followed, bytes);
		return count_full_table(done->epoch);
	}
	add(*(done->is_write ? &row->bytes[1] : &row->bytes[0]), bytes);
	if (!done->ends || tag == done->last_tag)
		return 0;
	since = since ? since : done->issued_ns;

	__u64 ns = since && since < done->now ? done->now - since : 0;

	done->last_tag = tag;
	add(row->count, 1);
	add(row->ns, ns);
	if (ns > row->max_ns)
		row->max_ns = ns;
	return 0;
}

/* Takes up to `bytes` of what is left for the next bio. Returns whether more is left. */
__noinline int charge_bio(struct completion *done, __u64 bytes)
{
	if (!done)
		return false;

	struct bio *bio = (void *)done->bio;
	const struct queued_bio *queued =
		cache_find(&queued_bios, disk_limits.bio_sets,
			   key_of_bio(done->bio, (__u64)BPF_CORE_READ(bio, bi_io_vec)));
	struct queued_bio unknown = unknown_bio;

	bytes = bytes && bytes < done->left ? bytes : done->left;
	charge_origin(done, queued ? queued : &unknown, bytes);
	done->left -= bytes;
	if (done->left)
		done->bio = (__u64)BPF_CORE_READ(bio, bi_next);
	return !!done->left;
}

static long charge_next_bio(__u32 turn, struct completion *done)
{
	struct bio *bio = (void *)done->bio;

	return !charge_bio(done, turn < BIOS_MAX - 1 ? BPF_CORE_READ(bio, bi_iter.bi_size) : 0);
}

static __always_inline struct disk_row *row_of_disk(const struct scope *scope, __u64 disk)
{
	__u64 tag = slot_mix(disk, scope->cpu % disk_limits.shards) | 1;
	__u32 sets = disk_limits.disk_sets;
	struct disk_row *row =
		element(&disk_rows, slot_of(&disk_tags, scope->bank * sets, sets, tag, true));

	if (!row)
		count_full_table(scope->epoch);
	else if (!row->name[0])
		bpf_core_read_str(row->name, sizeof(row->name),
				  &((struct gendisk *)disk)->disk_name);
	return row;
}

static __always_inline struct issued_transfer *issue_of(__u64 key)
{
	return cache_find(&issued_transfers, disk_limits.issue_sets, key);
}

/* The part of a request's time that lies after the end of the disk's last, so none counts twice. */
__noinline __u64 newly_busy_ns(__u64 disk, __u64 issued, __u64 now)
{
	struct issued_transfer *last = issue_of(disk);

	if (!last)
		note_issue(disk, now);
	if (!last || now < last->head.used_ns + BUSY_STEP_NS)
		return 0;

	__u64 ended = __sync_lock_test_and_set(&last->head.used_ns, now);
	__u64 from = ended > issued ? ended : issued;

	return now > from ? now - from : 0;
}

/* A request that the device had before we began has no times. */
static __always_inline void count_request(struct disk_row *row, const struct completion *done)
{
	__u64 issued = done->issued_ns, queued = done->queued_ns;

	add(row->count, 1);
	if (!issued || issued > done->now)
		return;
	queued = queued && queued < issued ? queued : issued;
	add(row->least_busy_ns, newly_busy_ns(done->disk, issued, done->now));
	hist_add(&row->ns, done->now - queued);
	hist_add(&row->queue_ns, issued - queued);
	hist_add(&row->device_ns, done->now - issued);
}

/* With no bytes left, it is a flush. */
__noinline int complete(struct completion *done, __u64 first_bytes)
{
	struct scope scope;

	if (!done || !scope_enter(&scope))
		return 0;

	struct disk_row *row = scope.settings->io ? row_of_disk(&scope, done->disk) : NULL;

	if (row && !done->left) {
		add(row->flushes, 1);
		add(row->flush_ns, done->issued_ns ? done->now - done->issued_ns : 0);
	} else if (row) {
		struct completion own = *done;

		own.buffer = buffer_in(scope.bank);
		own.epoch = scope.epoch;
		add(*(own.is_write ? &row->bytes[1] : &row->bytes[0]), own.left);
		if (charge_bio(&own, first_bytes))
			bpf_loop(BIOS_MAX, charge_next_bio, &own, 0);
		if (own.ends)
			count_request(row, &own);
	}
	scope_leave(&scope);
	return 0;
}

/* A request can end in parts, and one that has a flush with it ends a second time with no bytes. */
HOOK("tp_btf/block_rq_complete", disk_complete)
{
	struct request *request = (void *)ctx[0];
	struct gendisk *disk = request->q->disk;
	struct bio *bio = request->bio;
	__u32 flags = request->cmd_flags, bytes = ctx[2];
	bool is_flush = (flags & OP_MASK) == OP_FLUSH;

	if (!disk || is_stacked(disk) || !(is_flush || (moves_data(flags) && bytes && bio)))
		return;

	const struct issued_transfer *issued = issue_of(as_number(request));
	struct completion done = { .now = bpf_ktime_get_ns(),
				   .disk = as_number(disk),
				   .bio = (__u64)BPF_CORE_READ(request, bio),
				   .issued_ns = issued ? issued->head.used_ns : 0,
				   .left = is_flush ? 0 : bytes,
				   .is_write = flags & OP_WRITE,
				   .ends = bytes >= request->__data_len };

	complete(&done, bio ? bio->bi_iter.bi_size : 0);
}

/* For a disk such as zram, which takes bios and has no requests. */
HOOK("tp_btf/block_bio_complete", disk_complete_bio)
{
	struct bio *bio = (void *)ctx[1];
	struct gendisk *disk = bio->bi_bdev->bd_disk;

	if (!disk->fops->submit_bio || is_stacked(disk))
		return;

	__u64 address = as_number(bio);
	struct issued_transfer *issued = issue_of(address);

	if (!issued || !issued->bytes)
		return;

	struct completion done = { .now = bpf_ktime_get_ns(),
				   .disk = as_number(disk),
				   .bio = address,
				   .issued_ns = issued->head.used_ns,
				   .left = issued->bytes,
				   .is_write = bio->bi_opf & OP_WRITE,
				   .ends = true };

	issued->bytes = 0;
	complete(&done, 0);
}

/* The collector gives what is later written of the file to those who have rows of this kind. */
HOOK("raw_tp/writeback_dirty_folio", disk_dirty)
{
	struct transfer_origin origin = {};
	struct bio_data data = {};
	struct scope scope;

	if (!has_disk(ctx[1]) || !scope_enter(&scope))
		return;

	__u32 buffer = buffer_in(scope.bank);

	take_cached(&data, ctx[1]);
	describe_origin(&origin, &data, buffer);

	struct file_row *row = row_of_origin(&origin, 0, tag_of_row(&origin, 0), buffer);

	if (row)
		add(row->bytes[1], folio_bytes((void *)ctx[0]));
	else
		count_full_table(scope.epoch);
	scope_leave(&scope);
}
