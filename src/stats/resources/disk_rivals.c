#include "stats/resources/disk_rivals.h"

#include "base/map.h"

#define RIVAL_PCT_MIN 10
/* Of a process's time on the disks, by which a file is taken for its wait's. */
#define SURE_FILE_SHARE 0.8

/* Some rows: the heaviest, and their sum. */
struct load {
	const struct file_io *heaviest;
	uint64_t most, all;
};

struct disk_load {
	uint64_t bytes;
	struct load first, second; /* its two heaviest processes, of which one is not the victim */
};

struct loads {
	struct map of_disks;	 /* by the hash of the name */
	struct map of_processes; /* in time, by pid */
	struct map of_files;	 /* a row, by pid and the hash of the path */
};

static void add_to_load(struct load *load, const struct file_io *file, uint64_t amount)
{
	load->all += amount;
	if (load->heaviest && amount <= load->most)
		return;
	load->heaviest = file;
	load->most = amount;
}

static void rank(struct disk_load *disk, const struct load *process)
{
	if (process->all > disk->first.all) {
		disk->second = disk->first;
		disk->first = *process;
	} else if (process->all > disk->second.all) {
		disk->second = *process;
	}
}

/* The journal and metadata are written for everybody, and so are nobody's rival. */
static struct loads loads_of(const struct disk_io *io)
{
	struct loads loads = { MAP_OF(uint64_t, struct disk_load), MAP_OF(int, struct load),
			       MAP_OF(uint64_t[2], const struct file_io *) };
	struct map on_disks = MAP_OF(uint64_t[2], struct load);
	size_t cursor = 0;

	list_each(disk, &io->disks)
		((struct disk_load *)map_get(&loads.of_disks, &(uint64_t){ text_hash(disk->name) }))
			->bytes = disk_bytes(disk);
	list_each(file, &io->files) {
		uint64_t pid = (uint64_t)file->process.pid;

		if (file->process.pid == NONE)
			continue;
		add_to_load(map_get(&loads.of_processes, &file->process.pid), file, file->ns);
		*(const struct file_io **)map_get(
			&loads.of_files, (uint64_t[2]){ pid, text_hash(file->path) }) = file;
		if (file->kind != OF_JOURNAL && file->kind != OF_METADATA)
			add_to_load(map_get(&on_disks, (uint64_t[2]){ pid, text_hash(file->disk) }),
				    file, file_io_bytes(file));
	}
	for (const struct load *load; (load = map_next(&on_disks, &cursor));)
		rank(map_get(&loads.of_disks, &(uint64_t){ text_hash(load->heaviest->disk) }),
		     load);
	map_clear(&on_disks);
	return loads;
}

/*
 * A fault or a wait for asynchronous transfers has no descriptor, so its process's rows must tell.
 */
static const struct file_io *row_of_wait(const struct loads *loads, struct wait *wait,
					 struct arena *arena)
{
	const struct load *own = map_find(&loads->of_processes, &wait->thread.pid);
	const struct file_io *const *named =
		map_find(&loads->of_files,
			 (uint64_t[2]){ (uint64_t)wait->thread.pid, text_hash(wait->file) });

	if (wait->file && named)
		return *named;
	if (!own || wait->kind != BLOCK_DISK)
		return NULL;
	if (!wait->file && (double)own->most >= SURE_FILE_SHARE * (double)own->all)
		wait->file = arena_strdup(arena, own->heaviest->path);
	return own->heaviest;
}

static void name_rival(const struct loads *loads, struct wait *wait, struct arena *arena)
{
	const struct disk_load *disk =
		map_find(&loads->of_disks, &(uint64_t){ text_hash(wait->disk) });

	if (!disk || !disk->first.heaviest)
		return;

	const struct load *rival = disk->first.heaviest->process.pid == wait->thread.pid
					   ? &disk->second
					   : &disk->first;
	double pct = 100 * (double)rival->all / (double)MAX(disk->bytes, 1);

	if (pct < RIVAL_PCT_MIN)
		return;

	const struct process *process = &rival->heaviest->process;

	wait->rival = (struct wait_other){ true,
					   { process->pid, process->pid },
					   arena_strdup(arena, rival->heaviest->path),
					   hundredths(pct) };
	memcpy(wait->rival.process.comm, process->comm, COMM_SIZE);
}

void disk_rivals_find(const struct disk_io *io, struct waits *waits, struct arena *arena)
{
	if (!waits->rows.n)
		return;

	struct loads loads = loads_of(io);

	list_each(wait, &waits->rows) {
		bool is_of_disk = wait->kind == BLOCK_DISK ||
				  (wait->kind == BLOCK_UNINTERRUPTIBLE && wait->file);
		const struct file_io *row =
			is_of_disk && !wait->lock.kind ? row_of_wait(&loads, wait, arena) : NULL;

		if (!row)
			continue;
		wait->disk = arena_strdup(arena, row->disk);
		name_rival(&loads, wait, arena);
	}
	map_clear(&loads.of_disks);
	map_clear(&loads.of_processes);
	map_clear(&loads.of_files);
}
