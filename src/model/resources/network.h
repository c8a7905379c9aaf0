/*
 * The network's section of a frame: what each process has sent and received, and on which socket.
 */
#pragma once

#include "model/resources/process.h"

#define CONNECTIONS_MAX 2048 /* rows of one frame */
#define LISTENERS_MAX 256

enum { PROTOCOL_TCP, PROTOCOL_UDP, PROTOCOLS };

extern const char *const protocol_names[];

/* An address is HOST:PORT. Where short connections are summed, the client's port is 0. */
struct connection {
	struct process process;
	int protocol;
	const char *local, *remote; /* the second is NULL for a socket that is not connected */
	uint64_t sent_bytes, received_bytes, retransmits;
	uint64_t rtt_ns; /* the kernel's smoothed estimate, as last seen; or UNKNOWN */
	uint64_t summed; /* the short connections that it is the sum of; 0 for a single one */
};

/* A TCP listener that has dropped connections, or has some waiting to be accepted. */
struct listening_port {
	struct process process;
	const char *local;
	uint64_t overflows;
	uint64_t queued, backlog; /* at the frame's end */
};

typedef LIST(struct connection) connection_list;

struct network {
	bool known;
	connection_list connections;
	struct rest_bytes rest;
	LIST(struct listening_port) listeners;
	/* Of all rows and the rest, so that these stay whole when rows go. */
	uint64_t sent_bytes[PROTOCOLS], received_bytes[PROTOCOLS], retransmits;
};

static inline uint64_t connection_bytes(const struct connection *connection)
{
	return connection->sent_bytes + connection->received_bytes;
}

struct frame_sum;

/* These two add to a sum's lists, and not to its totals. */
void network_count(struct frame_sum *sum, const struct connection *connection);
void network_count_listener(struct frame_sum *sum, const struct listening_port *listener);
/*
 * Moves all but the heaviest connections to the rest. If any rows have gone, a sum must be rebuilt.
 */
bool network_fit(struct network *network, size_t most);
/* With the heaviest first. */
struct network network_copy(const struct network *network, struct arena *arena);
