#include "stats/diff/resources.h"

#include "model/names.h"

/*
 * These are counted exactly, but a rerun has other caches and another timing. So each is taken to
 * be made of at most so many pieces, by which it varies by a tenth.
 */
#define PIECES_MAX 100
#define LEAST_PIECE_BYTES 65536
#define LEAST_PIECE_SECONDS 0.005

static void add(struct profile *profile, int kind, const struct process *process, const char *name,
		double amount)
{
	profile_row(profile, kind, name, false)->seconds += amount;
	if (process->followed)
		profile_command_row(profile, kind, name)->seconds += amount;
}

static unsigned long port_of(const char *address)
{
	const char *colon = address ? strrchr(address, ':') : NULL;

	return colon ? strtoul(colon + 1, NULL, 10) : 0;
}

/* A client's port is another in each run, and is nearly always the higher of the two. */
static const char *server_of(const struct connection *connection)
{
	unsigned long local = port_of(connection->local), remote = port_of(connection->remote);

	return remote && (!local || remote < local) ? connection->remote : connection->local;
}

void profile_add_resources(struct profile *profile, const struct frame *frame)
{
	const struct memory_use *use = &frame->memory_use;
	struct arena arena = { 0 };

	list_each(file, &frame->disk_io.files) {
		const char *name = file->path ? file->path : transfer_kind_names[file->kind];

		add(profile, DIFF_DISK, &file->process, name, real(file->ns) / 1e9);
		add(profile, DIFF_FILE, &file->process, name, real(file_io_bytes(file)));
	}
	list_each(connection, &frame->network.connections)
		add(profile, DIFF_SERVER, &connection->process,
		    arena_printf(&arena, "%s %s %s", connection->process.comm,
				 name_in(protocol_names, connection->protocol),
				 server_of(connection)),
		    real(connection_bytes(connection)));
	list_each(grower, &use->growers)
		add(profile, DIFF_GROWTH, &grower->process, grower->process.comm,
		    (double)grower->growth_bytes);
	list_each(stall, &use->stalls)
		for (int kind = 0; kind < STALL_KINDS; kind++)
			if (stall->ns[kind])
				add(profile, DIFF_STALL, &stall->process, stall_names[kind],
				    real(stall->ns[kind]) / 1e9);
	profile->covered[DIFF_FILE] = profile->covered[DIFF_DISK] +=
		frame->disk_io.known ? frame->seconds : 0;
	profile->covered[DIFF_SERVER] += frame->network.known ? frame->seconds : 0;
	profile->covered[DIFF_GROWTH] += use->known ? frame->seconds : 0;
	profile->covered[DIFF_STALL] += use->known && !use->stalls.unknown ? frame->seconds : 0;
	arena_free(&arena);
}

void profile_finish_resources(struct profile *profile)
{
	for (int kind = DIFF_DISK; kind < DIFF_KINDS; kind++) {
		double least = diff_kind_is_bytes(kind) ? LEAST_PIECE_BYTES : LEAST_PIECE_SECONDS;
		struct map all = profile->rows[kind];
		size_t cursor = 0;

		if (profile->command) {
			profile->rows[kind] = profile->command_rows[kind];
			profile->command_rows[kind] = all;
		}
		for (struct profile_row *row; (row = map_next(&profile->rows[kind], &cursor));) {
			row->seconds = fmax(0, row->seconds);
			row->squares = row->seconds * fmax(row->seconds / PIECES_MAX, least);
		}
	}
}
