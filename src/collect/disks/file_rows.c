#include "collect/disks/file_rows.h"

#include <assert.h>

#include "base/clock.h"
#include "collect/bpf/owners.h"
#include "collect/threads/file_names.h"

static_assert(SAME(DATA_FILE, OF_FILE) && SAME(DATA_METADATA, OF_METADATA) &&
		      SAME(DATA_JOURNAL, OF_JOURNAL) && SAME(DATA_SWAP, OF_SWAP) &&
		      SAME(DATA_OTHER, OF_OTHER),
	      "kinds");

/* A name comes as a transfer is queued, and is needed when that ends. */
#define PATH_KEPT_NS (60 * NS_PER_SEC)
#define PATHS_KEPT 65536
#define ROWS_KEPT ((size_t)16 * FILES_MAX) /* within a frame */

struct known_path {
	char *text;
	bool is_deleted;
	uint64_t seen_at;
};

struct drain {
	struct file_rows *rows;
	LIST(struct file_row) transfers;
	struct arena arena;
	uint64_t now;
};

static void take_name(void *context, size_t slot)
{
	struct drain *drain = context;
	struct file_rows *rows = drain->rows;
	struct file_name *name = &rows->names[slot];

	if (name->path.length) {
		struct known_path *path = map_get(&rows->paths, &rows->name_tags[slot]);

		free(path->text);
		*path = (struct known_path){ xstrdup(file_names_path(&name->path, &drain->arena)),
					     name->is_deleted, drain->now };
	}
	name->is_taken = false;
}

static struct file_io file_io_of(const struct file_rows *rows, const struct file_row *row)
{
	const struct known_path *path = map_find(&rows->paths, &row->origin.name);

	return (struct file_io){ .process = process_of(&row->origin.owner),
				 .kind = (int)row->origin.kind,
				 .disk = row->disk,
				 .path = path ? path->text : NULL,
				 .deleted = path && path->is_deleted,
				 .read_bytes = row->bytes[0],
				 .write_bytes = row->bytes[1],
				 .count = row->count,
				 .ns = row->ns,
				 .max_ns = row->max_ns };
}

/* All that was dirtied must be known before any writeback is shared out. */
static void take_row(void *context, size_t slot)
{
	struct drain *drain = context;
	struct file_rows *rows = drain->rows;
	struct file_row *row = &rows->rows[slot];

	if (row->disk[0]) {
		*list_add(NULL, &drain->transfers) = *row;
	} else {
		struct file_io dirtied = file_io_of(rows, row);

		dirtiers_add(&rows->dirtiers, row->origin.file, &dirtied, drain->now);
		rows->sum.frame.disk_io.dirtied_bytes +=
			dirtied.process.followed ? row->bytes[1] : 0;
	}
	*row = (struct file_row){ 0 };
}

static bool is_seen_since(void *since, void *value)
{
	struct known_path *path = value;

	if (path->seen_at < *(uint64_t *)since)
		free(path->text);
	return path->seen_at >= *(uint64_t *)since;
}

static void forget_paths(struct file_rows *rows, uint64_t now)
{
	uint64_t kept_ns = PATH_KEPT_NS;

	do {
		map_keep(&rows->paths, is_seen_since, &(uint64_t){ now - MIN(now, kept_ns) });
		kept_ns /= 4;
	} while (rows->paths.count > PATHS_KEPT / 2 && kept_ns);
}

void file_rows_drain(struct file_rows *rows)
{
	struct disk_io *io = &rows->sum.frame.disk_io;
	struct drain drain = { rows, .now = clock_now() };

	if (!rows->paths.key_size)
		rows->paths = MAP_OF(uint64_t, struct known_path);
	slots_drain(rows->name_tags, (size_t)rows->buffers.in_use * rows->name_slots,
		    rows->name_slots, take_name, &drain);
	buffered_rows_drain(&rows->buffers, take_row, &drain, &io->rest);
	list_each(row, &drain.transfers) {
		struct file_io file = file_io_of(rows, row);

		if (row->origin.is_writeback)
			dirtiers_share(&rows->dirtiers, row->origin.file, &file, &rows->sum);
		else
			disks_count_file(&rows->sum, &file);
	}
	if (io->files.n > ROWS_KEPT) {
		disks_fit(io, ROWS_KEPT / 2);
		frame_sum_rebuild(&rows->sum);
	}
	if (rows->paths.count > PATHS_KEPT) {
		forget_paths(rows, drain.now);
		dirtiers_age(&rows->dirtiers, drain.now);
	}
	free(drain.transfers.v);
	arena_free(&drain.arena);
}

void file_rows_end_frame(struct file_rows *rows)
{
	frame_sum_clear(&rows->sum);
	forget_paths(rows, clock_now());
	dirtiers_age(&rows->dirtiers, clock_now());
}

void file_rows_free(struct file_rows *rows)
{
	map_keep(&rows->paths, is_seen_since, &(uint64_t){ UINT64_MAX });
	map_clear(&rows->paths);
	dirtiers_free(&rows->dirtiers);
	frame_sum_clear(&rows->sum);
}
