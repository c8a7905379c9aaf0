/* The disks and their files as JSON and as metrics. */
#include "io/json/resources/resources.h"

static void codec_disk(struct codec *c, const char *key, struct disk *disk)
{
	OBJECT;

	FIELD(some_text, disk, name);
	FIELD(amount, disk, read_bytes);
	FIELD(amount, disk, write_bytes);
	FIELD(amount, disk, count);
	FIELD(count, disk, busy_ns);
	FIELD(amount, disk, flushes);
	FIELD(amount, disk, flush_ns);
	FIELD(hist, disk, ns);
	FIELD(hist, disk, queue_ns);
	FIELD(hist, disk, device_ns);
}

static void codec_file(struct codec *c, const char *key, struct file_io *file)
{
	OBJECT;

	codec_process(o, &file->process);
	FIELD(some_text, file, disk);
	FIELD(name, file, kind, transfer_kind_names);
	FIELD(text, file, path);
	if (WRITTEN_IF(file->deleted))
		FIELD(bool, file, deleted);
	FIELD(amount, file, read_bytes);
	FIELD(amount, file, write_bytes);
	FIELD(amount, file, count);
	FIELD(amount, file, ns);
	FIELD(amount, file, max_ns);
	if (o.in && file->kind == NONE)
		file->kind = file->path ? OF_FILE : OF_OTHER;
}

/* While they are not measured, the first three fields are null and the others left out. */
void codec_disk_io(struct codec o, struct disk_io *io)
{
	struct disk_io unknown = { .disks.unknown = true, .files.unknown = true };

	if (!o.in && !io->known)
		io = &unknown;
	FIELD_LIST(io, disks, codec_disk);
	FIELD_LIST(io, files, codec_file);
	codec_rest(o, io->known, "files_rest", "files_rest_followed", &io->rest);
	if (WRITTEN_IF(io->dirtied_bytes))
		FIELD(amount, io, dirtied_bytes);
	if (o.in && io->disks.unknown && io->files.unknown) {
		*io = (struct disk_io){ 0 };
	} else if (o.in) {
		io->known = true;
		io->disks.unknown = io->files.unknown = false;
	}
}

static void fields(struct codec o, struct frame *frame)
{
	codec_disk_io(o, &frame->disk_io);
}

static const struct metric bytes = { .name = "disk_bytes_total",
				     .help = "Bytes that a disk has read and written." };
static const struct metric requests = { .name = "disk_requests_total",
					.help = "Requests that it has ended." };
static const struct metric seconds = { .name = "disk_seconds_total",
				       .help = "The time of those in the queue and in the device, "
					       "and for which the disk was busy." };

static void metrics(struct series_set *set, const struct frame *frame)
{
	list_each(disk, &frame->disk_io.disks) {
		series_note_named(set, &bytes, real(disk->read_bytes), "read", disk->name);
		series_note_named(set, &bytes, real(disk->write_bytes), "write", disk->name);
		series_note_named(set, &requests, real(disk->count), "data", disk->name);
		series_note_named(set, &requests, real(disk->flushes), "flush", disk->name);
		series_note_named(set, &seconds, real(disk->queue_ns.sum) / 1e9, "queue",
				  disk->name);
		series_note_named(set, &seconds, real(disk->device_ns.sum) / 1e9, "device",
				  disk->name);
		series_note_named(set, &seconds, real(disk->busy_ns) / 1e9, "busy", disk->name);
	}
}

const struct io_section disks_io = { .fields = fields, .metrics = metrics };
