#include "collect/disks/dirtiers.h"

#include "base/clock.h"
#include "base/text.h"

#define FILES_KEPT 131072
#define DIRTIERS_KEPT 256 /* of one file */
#define KEPT_NS (600 * NS_PER_SEC)

struct dirtier {
	struct process process;
	int kind;
	char *path;
	uint64_t bytes; /* that have not been written yet */
};

struct dirty_file {
	LIST(struct dirtier) dirtiers; /* the latest last */
	uint64_t dirtied_at;
};

static struct dirtier take_out(struct dirty_file *file, size_t place)
{
	struct dirtier *dirtiers = file->dirtiers.v, taken = dirtiers[place];

	memmove(dirtiers + place, dirtiers + place + 1,
		(--file->dirtiers.n - place) * sizeof(taken));
	return taken;
}

static bool is_same(const struct process *a, const struct process *b)
{
	return a->pid == b->pid && !strcmp(a->comm, b->comm);
}

void dirtiers_add(struct dirtiers *dirtiers, uint64_t id, const struct file_io *row, uint64_t now)
{
	if (!dirtiers->files.key_size)
		dirtiers->files = MAP_OF(uint64_t, struct dirty_file);

	struct dirty_file *file = map_get(&dirtiers->files, &id);
	struct dirtier dirtier = { row->process, row->kind, xstrdup(row->path), row->write_bytes };

	for (size_t place = 0; place < file->dirtiers.n; place++) {
		if (!is_same(&file->dirtiers.v[place].process, &row->process))
			continue;

		struct dirtier before = take_out(file, place);

		dirtier.bytes += before.bytes;
		free(before.path);
		break;
	}
	if (file->dirtiers.n == DIRTIERS_KEPT)
		free(take_out(file, 0).path);
	/* Nearly every file has just one, and a list would begin with room for more. */
	if (!file->dirtiers.room) {
		file->dirtiers.v = xcalloc(1, sizeof(dirtier));
		file->dirtiers.room = 1;
	}
	*list_add(NULL, &file->dirtiers) = dirtier;
	file->dirtied_at = now;
}

/* Takes a part of a row, with that part of its requests and of their time. */
static struct file_io take_part(struct file_io *row, uint64_t bytes)
{
	double share = (double)bytes / (double)row->write_bytes;
	struct file_io part = *row;

	part.write_bytes = bytes;
	part.count = (uint64_t)round((double)row->count * share);
	part.ns = MIN((uint64_t)((double)row->ns * share), row->ns);
	row->write_bytes -= bytes;
	row->count -= part.count;
	row->ns -= part.ns;
	return part;
}

/* The latest come first, since what an earlier one dirtied may have been truncated away. */
void dirtiers_share(struct dirtiers *dirtiers, uint64_t id, const struct file_io *written,
		    struct frame_sum *sum)
{
	struct dirty_file *file = map_find(&dirtiers->files, &id);
	struct file_io left = *written;

	while (file && file->dirtiers.n && left.write_bytes) {
		struct dirtier *dirtier = &file->dirtiers.v[file->dirtiers.n - 1];
		struct file_io part = take_part(&left, MIN(dirtier->bytes, left.write_bytes));

		part.process = dirtier->process;
		if (dirtier->path) {
			part.path = dirtier->path;
			part.kind = dirtier->kind;
		}
		disks_count_file(sum, &part);
		dirtier->bytes -= part.write_bytes;
		if (!dirtier->bytes)
			free(take_out(file, file->dirtiers.n - 1).path);
	}
	if (left.write_bytes)
		disks_count_file(sum, &left);
}

struct dirtiers_ageing {
	uint64_t since, least_bytes;
};

static bool stays(void *context, void *value)
{
	const struct dirtiers_ageing *ageing = context;
	struct dirty_file *file = value;
	uint64_t bytes = 0;

	list_each(dirtier, &file->dirtiers)
		bytes += dirtier->bytes;
	if (bytes > ageing->least_bytes && file->dirtied_at >= ageing->since)
		return true;
	list_each(dirtier, &file->dirtiers)
		free(dirtier->path);
	free(file->dirtiers.v);
	return false;
}

void dirtiers_age(struct dirtiers *dirtiers, uint64_t now)
{
	struct dirtiers_ageing ageing = { now - MIN(now, KEPT_NS) };

	do {
		map_keep(&dirtiers->files, stays, &ageing);
		ageing.least_bytes = MAX(4096, 2 * ageing.least_bytes);
	} while (dirtiers->files.count > FILES_KEPT);
}

void dirtiers_free(struct dirtiers *dirtiers)
{
	map_keep(&dirtiers->files, stays, &(struct dirtiers_ageing){ UINT64_MAX });
	map_clear(&dirtiers->files);
}
