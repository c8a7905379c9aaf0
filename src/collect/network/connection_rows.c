#include "collect/network/connection_rows.h"

#include "collect/bpf/owners.h"
#include "collect/threads/file_names.h"

#define ROWS_KEPT ((size_t)16 * CONNECTIONS_MAX) /* within a frame */
#define SHORT_TCP_BYTES (1 << 20)		 /* a heavier one keeps its row */
#define SHORT_UDP_BYTES 16384
#define SUMMED_MIN 5 /* fewer are worth their rows */

/* The short connections of one process with one server. */
struct group {
	uint64_t count;
	__u64 client[2]; /* the address that they all have, or 0 */
};

void connection_rows_add(struct connection_rows *rows, const struct connection_row *row)
{
	struct network *network = &rows->sum.frame.network;
	int protocol = row->id.endpoints.protocol == PROTOCOL_OF_UDP ? PROTOCOL_UDP : PROTOCOL_TCP;

	/* It is of a task whose addresses may not be read. */
	if (!row->id.endpoints.protocol) {
		rest_add(&network->rest, false, row->bytes[SENT] + row->bytes[RECEIVED]);
		return;
	}
	if (!rows->pending.key_size)
		rows->pending = MAP_OF(struct connection_id, struct connection_row);

	struct connection_row *sum = map_get(&rows->pending, &row->id);

	sum->id = row->id;
	sum->is_accepted |= row->is_accepted;
	sum->has_closed |= row->has_closed;
	sum->rtt_us = row->rtt_us ? row->rtt_us : sum->rtt_us;
	sum->bytes[SENT] += row->bytes[SENT];
	sum->bytes[RECEIVED] += row->bytes[RECEIVED];
	sum->retransmits += row->retransmits;
	network->sent_bytes[protocol] += row->bytes[SENT];
	network->received_bytes[protocol] += row->bytes[RECEIVED];
	network->retransmits += row->retransmits;
}

bool connection_rows_are_many(const struct connection_rows *rows)
{
	return rows->pending.count > ROWS_KEPT;
}

/* UDP has no end to see, so there it is a socket with little traffic, such as a resolver's. */
static bool is_short(const struct connection_row *row, uint64_t since)
{
	uint64_t bytes = row->bytes[SENT] + row->bytes[RECEIVED];

	if (row->id.endpoints.protocol == PROTOCOL_OF_UDP)
		return row->id.endpoints.remote_port && bytes < SHORT_UDP_BYTES;
	return row->has_closed && row->id.born_ns >= since && bytes < SHORT_TCP_BYTES;
}

static __u64 *client_in(struct endpoints *ends, const struct connection_row *row)
{
	return row->is_accepted ? ends->remote : ends->local;
}

static struct connection_id id_of_group(const struct connection_row *row)
{
	struct connection_id id = { row->id.owner, row->id.endpoints };

	memset(client_in(&id.endpoints, row), 0, sizeof(id.endpoints.local));
	*(row->is_accepted ? &id.endpoints.remote_port : &id.endpoints.local_port) = 0;
	return id;
}

static void join_group(struct map *groups, struct connection_row *row)
{
	struct connection_id id = id_of_group(row);
	struct group *group = map_get(groups, &id);
	const __u64 *client = client_in(&row->id.endpoints, row);

	if (!group->count++)
		memcpy(group->client, client, sizeof(group->client));
	else if (memcmp(group->client, client, sizeof(group->client)) != 0)
		memset(group->client, 0, sizeof(group->client));
}

static void count_row(struct frame_sum *sum, const struct connection_row *row,
		      const struct group *group)
{
	struct endpoints ends = group ? id_of_group(row).endpoints : row->id.endpoints;

	if (group)
		memcpy(client_in(&ends, row), group->client, sizeof(group->client));

	struct address local = address_of_end(&ends, END_LOCAL),
		       remote = address_of_end(&ends, END_REMOTE);

	network_count(sum, &(struct connection){
				   .process = process_of(&row->id.owner),
				   .protocol = ends.protocol == PROTOCOL_OF_UDP ? PROTOCOL_UDP
										: PROTOCOL_TCP,
				   .local = local.s,
				   .remote = row->id.endpoints.remote_port ? remote.s : NULL,
				   .sent_bytes = row->bytes[SENT],
				   .received_bytes = row->bytes[RECEIVED],
				   .retransmits = row->retransmits,
				   .rtt_ns = row->rtt_us ? (uint64_t)row->rtt_us * 1000 : UNKNOWN,
				   .summed = group != NULL });
}

void connection_rows_settle(struct connection_rows *rows, uint64_t since)
{
	struct map groups = MAP_OF(struct connection_id, struct group);
	struct connection_row *row;

	for (size_t cursor = 0; (row = map_next(&rows->pending, &cursor));)
		if (is_short(row, since))
			join_group(&groups, row);
	for (size_t cursor = 0; (row = map_next(&rows->pending, &cursor));) {
		struct connection_id id = id_of_group(row);
		const struct group *group = is_short(row, since) ? map_find(&groups, &id) : NULL;

		if (group && group->count >= SUMMED_MIN)
			count_row(&rows->sum, row, group);
		else if (row->bytes[SENT] || row->bytes[RECEIVED] || row->retransmits)
			count_row(&rows->sum, row, NULL);
	}
	map_clear(&groups);
	map_clear(&rows->pending);
	if (rows->sum.frame.network.connections.n > ROWS_KEPT) {
		network_fit(&rows->sum.frame.network, ROWS_KEPT / 2);
		frame_sum_rebuild(&rows->sum);
	}
}

void connection_rows_clear(struct connection_rows *rows)
{
	map_clear(&rows->pending);
	frame_sum_clear(&rows->sum);
}
