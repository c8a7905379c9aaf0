#include "report/resources/disks.h"

#include "model/sum.h"

static double mean_ns(const struct hist *hist)
{
	return hist->count ? real(hist->sum) / real(hist->count) : NAN;
}

static void disk_row(const struct table *table, size_t index, struct cells *out)
{
	const struct frame *frame = table->frame;
	const struct disk *disk = &frame->disk_io.disks.v[index];

	cell_bytes(out, frame, disk->read_bytes);
	cell_bytes(out, frame, disk->write_bytes);
	cell_rate(out, frame, disk->count);
	cell_percent(out, real(disk->busy_ns) / 1e7 / frame->seconds);
	cell_text(out, brief_duration(mean_ns(&disk->queue_ns)).s);
	cell_text(out, brief_duration(mean_ns(&disk->device_ns)).s);
	cell_text(out, brief_duration(real(disk->ns.p99)).s);
	cell_text(out, brief_duration(disk->ns.count ? real(disk->ns.max) : NAN).s);
	cell_rate(out, frame, disk->flushes);
	cell_text(out, disk->name);
}

struct table disk_report_table(const struct frame *frame)
{
	static const struct column columns[] = {
		{ "READ/s", 6 },     { "WRITE/s", 7 },	 { "REQ/s", 6, 2 }, { "BUSY%", 5 },
		{ "QUEUE", 6, 1 },   { "DEVICE", 6, 1 }, { "P99", 6, 1 },   { "MAX", 6, 3 },
		{ "FLUSH/s", 7, 4 }, { "DISK", -8 },
	};

	return TABLE("Disks", columns, frame->disk_io.disks.n, disk_row, frame, NULL);
}

static struct line file_in_words(const struct file_io *file)
{
	static const char *const kinds[TRANSFER_KINDS] = {
		[OF_FILE] = "(a file whose name is not known)",
		[OF_METADATA] = "(the filesystem's metadata)",
		[OF_JOURNAL] = "(the journal)",
		[OF_SWAP] = "(swap)",
		[OF_OTHER] = "(no file that is known)",
		[OF_UNSEEN] = "(seen by /proc/diskstats alone)",
	};
	struct line line = { "" };
	const char *name = file->path ? file->path : kinds[file->kind];
	size_t length = strlen(name), room = sizeof(line.s) - sizeof("... (deleted)");

	say(line, "%s%s%s", length > room ? "..." : "", name + length - MIN(length, room),
	    file->deleted ? " (deleted)" : "");
	return line;
}

static void file_row(const struct table *table, size_t index, struct cells *out)
{
	const struct frame *frame = table->frame;
	const struct file_io *file = &frame->disk_io.files.v[index];

	cell_bytes(out, frame, file->read_bytes);
	cell_bytes(out, frame, file->write_bytes);
	cell_text(out, brief_count(per_second_or_all(frame, real(file->count))).s);
	cell_text(out, brief_duration(file->count ? real(file->ns) / real(file->count) : NAN).s);
	cell_text(out, brief_duration(file->max_ns ? real(file->max_ns) : NAN).s);
	cell_text(out, file->disk);
	cell_text(out, process_in_words(&file->process).s);
	cell_text(out, file_in_words(file).s);
	cell_tone(out, file->path ? TONE_PLAIN : TONE_FAINT);
}

static uint64_t file_identity(const struct table *table, size_t index)
{
	const struct file_io *file = &table->frame->disk_io.files.v[index];

	return ((process_identity(&file->process) * 31 + text_hash(file->path)) * 31 +
		text_hash(file->disk) + (uint64_t)file->kind) *
		       2 +
	       1;
}

struct table file_report_table(const struct frame *frame)
{
	static const struct column columns[] = {
		{ "READ/s", 6 },
		{ "WRITE/s", 7 },
		{ "REQ/s", 6, 3 },
		{ "MEAN", 6, 1 },
		{ "MAX", 6, 4 },
		{ "DISK", -5, 2 },
		{ "PROCESS", -14, .is_answer = true },
		{ "FILE", -20, .keeps_end = true, .is_answer = true },
	};
	struct table table = TABLE("Files", columns, frame->disk_io.files.n, file_row, frame, NULL);

	table.identity = file_identity;
	return table;
}

static const char *load_in_words(const struct frame *frame, const struct disk *disk,
				 struct arena *arena)
{
	const struct file_io *first = NULL;

	list_each(file, &frame->disk_io.files)
		first = first || strcmp(file->disk, disk->name) != 0 ? first : file;
	if (!first || !disk_bytes(disk))
		return "";

	bool wrote = first->write_bytes > first->read_bytes;

	return arena_printf(arena, ". %s %s %.0f%% of that, %s %s",
			    process_in_words(&first->process).s, wrote ? "wrote" : "read",
			    100 * real(wrote ? first->write_bytes : first->read_bytes) /
				    real(disk_bytes(disk)),
			    wrote ? "to" : "from", file_in_words(first).s);
}

/* Where the rows are of some tasks only, it is the disk of their heaviest. */
const char *disk_report_headline(const struct frame *frame, struct arena *arena)
{
	const struct disk_io *io = &frame->disk_io;
	const struct disk *disk = io->disks.v;

	if (!io->disks.n)
		return "No disk has read or written anything";
	list_each(each, &io->disks)
		disk = io->files.n && !strcmp(each->name, io->files.v->disk) ? each : disk;

	struct line line = { "" };

	say(line, "%.64s moved %s", disk->name, rate_in_words(frame, disk_bytes(disk)).s);
	if (disk->ns.count)
		say(line, " at %s a request", brief_duration(mean_ns(&disk->ns)).s);
	if (disk->busy_ns != UNKNOWN)
		say(line, ", and was %.0f%% busy", real(disk->busy_ns) / 1e7 / frame->seconds);
	return arena_printf(arena, "%s%s", line.s, load_in_words(frame, disk, arena));
}

void file_report_join_namesakes(struct disk_io *io, struct arena *arena)
{
	struct frame_sum sum = { .frame.disk_io = { true, .rest = io->rest,
						    .dirtied_bytes = io->dirtied_bytes } };

	list_each(file, &io->files) {
		struct file_io nameless = *file;

		nameless.process.pid = NONE;
		disks_count_file(&sum, &nameless);
	}
	*io = disks_copy(&sum.frame.disk_io, arena);
	frame_sum_clear(&sum);
}
