#include "model/resources/disks.h"

#include "model/section.h"

#define SUM_FILES_MAX ((size_t)8 * FILES_MAX)
#define SUM_DISKS_MAX 4096

const char *const transfer_kind_names[TRANSFER_KINDS + 1] = {
	[OF_FILE] = "file", [OF_METADATA] = "metadata", [OF_JOURNAL] = "journal",
	[OF_SWAP] = "swap", [OF_OTHER] = "other",	[OF_UNSEEN] = "unseen",
};

void disks_count(struct frame_sum *sum, const struct disk *disk)
{
	bool is_new;
	struct disk *row = sum_row(sum, &sum->frame.disk_io.disks,
				   ROW_KEY("disks", text_hash(disk->name)), &is_new);

	row->name = sum_text(sum, row->name, disk->name);
	row->read_bytes += disk->read_bytes;
	row->write_bytes += disk->write_bytes;
	row->count += disk->count;
	row->busy_ns = is_new ? disk->busy_ns : count_sum(row->busy_ns, disk->busy_ns);
	row->flushes += disk->flushes;
	row->flush_ns += disk->flush_ns;
	hist_merge(&row->ns, &disk->ns, &sum->arena);
	hist_merge(&row->queue_ns, &disk->queue_ns, &sum->arena);
	hist_merge(&row->device_ns, &disk->device_ns, &sum->arena);
}

void disks_count_file(struct frame_sum *sum, const struct file_io *file)
{
	struct row_key key = ROW_KEY("files", key_pair(file->process.pid, file->kind),
				     text_hash(file->process.comm), file->process.followed,
				     text_hash(file->disk), text_hash(file->path));
	bool is_new;
	struct file_io *row = sum_row(sum, &sum->frame.disk_io.files, key, &is_new);

	row->process = file->process;
	row->kind = file->kind;
	row->disk = sum_text(sum, row->disk, file->disk);
	row->path = sum_text(sum, row->path, file->path);
	row->deleted |= file->deleted;
	row->read_bytes += file->read_bytes;
	row->write_bytes += file->write_bytes;
	row->count += file->count;
	row->ns += file->ns;
	row->max_ns = MAX(row->max_ns, file->max_ns);
}

static void merge(struct frame_sum *sum, const struct frame *frame)
{
	const struct disk_io *part = &frame->disk_io;
	struct disk_io *total = &sum->frame.disk_io;

	total->known |= part->known;
	total->rest.all += part->rest.all;
	total->rest.followed += part->rest.followed;
	total->dirtied_bytes += part->dirtied_bytes;
	list_each(disk, &part->disks)
		disks_count(sum, disk);
	list_each(file, &part->files)
		disks_count_file(sum, file);
}

static int worthiest_first(const void *left, const void *right)
{
	const struct file_io *a = left, *b = right;

	return COMPARE(process_worth(&b->process, file_io_bytes(b)),
		       process_worth(&a->process, file_io_bytes(a)));
}

static int heaviest_first(const void *left, const void *right)
{
	const struct file_io *a = left, *b = right;

	return file_io_bytes(a) != file_io_bytes(b) ? COMPARE(file_io_bytes(b), file_io_bytes(a))
	       : a->process.pid != b->process.pid   ? COMPARE(a->process.pid, b->process.pid)
						  : COMPARE(text_hash(a->path), text_hash(b->path));
}

static int busiest_first(const void *left, const void *right)
{
	const struct disk *a = left, *b = right;

	return disk_bytes(a) != disk_bytes(b) ? COMPARE(disk_bytes(b), disk_bytes(a))
					      : strcmp(a->name, b->name);
}

bool disks_fit(struct disk_io *io, size_t most)
{
	if (io->files.n <= most)
		return false;
	list_sort(&io->files, worthiest_first);
	for (; io->files.n > most; io->files.n--) {
		const struct file_io *last = &io->files.v[io->files.n - 1];

		rest_add(&io->rest, last->process.followed, file_io_bytes(last));
	}
	return true;
}

/* No machine has that many disks, but a recording may say so. */
static bool thin(struct frame_sum *sum, const struct thinning *thinning)
{
	struct disk_io *io = &sum->frame.disk_io;
	bool has_too_many_disks = io->disks.n > SUM_DISKS_MAX;

	if (has_too_many_disks) {
		list_sort(&io->disks, busiest_first);
		io->disks.n = SUM_DISKS_MAX / 2;
	}
	return (io->files.n > SUM_FILES_MAX && disks_fit(io, SUM_FILES_MAX / 2)) ||
	       has_too_many_disks;
}

struct disk_io disks_copy(const struct disk_io *io, struct arena *arena)
{
	struct disk_io copy = *io;

	list_detach(arena, &copy.disks);
	list_each(disk, &copy.disks) {
		disk->name = arena_strdup(arena, disk->name);
		list_detach(arena, &disk->ns.buckets);
		list_detach(arena, &disk->queue_ns.buckets);
		list_detach(arena, &disk->device_ns.buckets);
	}
	list_detach(arena, &copy.files);
	list_each(file, &copy.files) {
		file->disk = arena_strdup(arena, file->disk);
		file->path = arena_strdup(arena, file->path);
	}
	list_sort(&copy.disks, busiest_first);
	list_sort(&copy.files, heaviest_first);
	return copy;
}

static void finish(const struct frame_sum *sum, const struct frame *latest, struct frame *result,
		   struct arena *arena)
{
	list_detach(arena, &result->disk_io.files);
	disks_fit(&result->disk_io, FILES_MAX);
	result->disk_io = disks_copy(&result->disk_io, arena);
}

const struct section disks_section = { .merge = merge, .thin = thin, .finish = finish };
