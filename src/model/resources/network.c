#include "model/resources/network.h"

#include "model/section.h"

#define SUM_CONNECTIONS_MAX ((size_t)8 * CONNECTIONS_MAX)

const char *const protocol_names[PROTOCOLS + 1] = {
	[PROTOCOL_TCP] = "tcp", [PROTOCOL_UDP] = "udp"
};

void network_count(struct frame_sum *sum, const struct connection *connection)
{
	const struct process *process = &connection->process;
	struct row_key key = ROW_KEY("connections", key_pair(process->pid, connection->protocol),
				     text_hash(process->comm), process->followed,
				     text_hash(connection->local), text_hash(connection->remote));
	bool is_new;
	struct connection *row = sum_row(sum, &sum->frame.network.connections, key, &is_new);

	row->process = *process;
	row->protocol = connection->protocol;
	row->local = sum_text(sum, row->local, connection->local);
	row->remote = sum_text(sum, row->remote, connection->remote);
	row->sent_bytes += connection->sent_bytes;
	row->received_bytes += connection->received_bytes;
	row->retransmits += connection->retransmits;
	row->summed += connection->summed;
	if (is_new || connection->rtt_ns != UNKNOWN)
		row->rtt_ns = connection->rtt_ns;
}

void network_count_listener(struct frame_sum *sum, const struct listening_port *listener)
{
	struct row_key key =
		ROW_KEY("listeners", (uint64_t)listener->process.pid, text_hash(listener->local));
	bool is_new;
	struct listening_port *row = sum_row(sum, &sum->frame.network.listeners, key, &is_new);
	struct listening_port before = *row;

	*row = *listener;
	row->local = sum_text(sum, before.local, listener->local);
	row->overflows += before.overflows;
}

static void merge(struct frame_sum *sum, const struct frame *frame)
{
	const struct network *part = &frame->network;
	struct network *total = &sum->frame.network;

	total->known |= part->known;
	total->rest.all += part->rest.all;
	total->rest.followed += part->rest.followed;
	total->retransmits += part->retransmits;
	for (int protocol = 0; protocol < PROTOCOLS; protocol++) {
		total->sent_bytes[protocol] += part->sent_bytes[protocol];
		total->received_bytes[protocol] += part->received_bytes[protocol];
	}
	list_each(connection, &part->connections)
		network_count(sum, connection);
	list_each(listener, &part->listeners)
		network_count_listener(sum, listener);
}

/* A connection that does nothing but retransmit is the one that somebody looks for. */
static uint64_t weight_of(const struct connection *connection)
{
	return connection_bytes(connection) + connection->retransmits * 65536;
}

static int worthiest_first(const void *left, const void *right)
{
	const struct connection *a = left, *b = right;

	return COMPARE(process_worth(&b->process, weight_of(b)),
		       process_worth(&a->process, weight_of(a)));
}

static int heaviest_first(const void *left, const void *right)
{
	const struct connection *a = left, *b = right;

	return weight_of(a) != weight_of(b)	  ? COMPARE(weight_of(b), weight_of(a))
	       : a->process.pid != b->process.pid ? COMPARE(a->process.pid, b->process.pid)
						  : strcmp(a->local, b->local);
}

static int fullest_first(const void *left, const void *right)
{
	const struct listening_port *a = left, *b = right;

	return a->overflows != b->overflows ? COMPARE(b->overflows, a->overflows)
	       : a->queued != b->queued	    ? COMPARE(b->queued, a->queued)
					    : strcmp(a->local, b->local);
}

bool network_fit(struct network *network, size_t most)
{
	connection_list *rows = &network->connections;

	if (rows->n <= most && network->listeners.n <= LISTENERS_MAX)
		return false;
	list_sort(&network->listeners, fullest_first);
	network->listeners.n = MIN(network->listeners.n, LISTENERS_MAX);
	list_sort(rows, worthiest_first);
	for (; rows->n > most; rows->n--) {
		const struct connection *last = &rows->v[rows->n - 1];

		rest_add(&network->rest, last->process.followed, connection_bytes(last));
	}
	return true;
}

static bool thin(struct frame_sum *sum, const struct thinning *thinning)
{
	struct network *network = &sum->frame.network;

	return network_fit(network, network->connections.n > SUM_CONNECTIONS_MAX
					    ? SUM_CONNECTIONS_MAX / 2
					    : SUM_CONNECTIONS_MAX);
}

struct network network_copy(const struct network *network, struct arena *arena)
{
	struct network copy = *network;

	list_detach(arena, &copy.connections);
	list_each(connection, &copy.connections) {
		connection->local = arena_strdup(arena, connection->local);
		connection->remote = arena_strdup(arena, connection->remote);
	}
	list_detach(arena, &copy.listeners);
	list_each(listener, &copy.listeners)
		listener->local = arena_strdup(arena, listener->local);
	list_sort(&copy.connections, heaviest_first);
	list_sort(&copy.listeners, fullest_first);
	return copy;
}

static void finish(const struct frame_sum *sum, const struct frame *latest, struct frame *result,
		   struct arena *arena)
{
	list_detach(arena, &result->network.connections);
	list_detach(arena, &result->network.listeners);
	network_fit(&result->network, CONNECTIONS_MAX);
	result->network = network_copy(&result->network, arena);
}

const struct section network_section = { .merge = merge, .thin = thin, .finish = finish };
