/* The connections and listeners as JSON and as metrics. */
#include "io/json/resources/resources.h"

static void codec_connection(struct codec *c, const char *key, struct connection *connection)
{
	OBJECT;

	codec_process(o, &connection->process);
	FIELD(name, connection, protocol, protocol_names);
	FIELD(some_text, connection, local);
	FIELD(text, connection, remote);
	FIELD(amount, connection, sent_bytes);
	FIELD(amount, connection, received_bytes);
	FIELD(amount, connection, retransmits);
	FIELD(count, connection, rtt_ns);
	if (WRITTEN_IF(connection->summed))
		FIELD(amount, connection, summed);
}

static void codec_listener(struct codec *c, const char *key, struct listening_port *listener)
{
	OBJECT;

	codec_process(o, &listener->process);
	FIELD(some_text, listener, local);
	FIELD(amount, listener, overflows);
	FIELD(amount, listener, queued);
	FIELD(amount, listener, backlog);
}

static void codec_totals(struct codec *c, const char *key, struct network *network)
{
	OBJECT;

	for (int protocol = 0; protocol < PROTOCOLS; protocol++) {
		struct codec one = codec_object(&o, protocol_names[protocol], NULL);

		codec_amount(&one, "sent_bytes", &network->sent_bytes[protocol]);
		codec_amount(&one, "received_bytes", &network->received_bytes[protocol]);
	}
	FIELD(amount, network, retransmits);
}

/* While it is not measured, the first two fields are null and the others left out. */
void codec_network(struct codec o, struct network *network)
{
	struct network unknown = { .connections.unknown = true };

	if (!o.in && !network->known)
		network = &unknown;
	FIELD_LIST(network, connections, codec_connection);
	codec_rest(o, network->known, "connections_rest", "connections_rest_followed",
		   &network->rest);
	if (WRITTEN_IF(network->known)) {
		FIELD_LIST(network, listeners, codec_listener);
		codec_totals(&o, "network", network);
	}
	if (o.in && network->connections.unknown) {
		*network = (struct network){ 0 };
	} else if (o.in) {
		network->known = true;
		network->listeners.unknown = false;
	}
}

static void fields(struct codec o, struct frame *frame)
{
	codec_network(o, &frame->network);
}

static const struct metric bytes = { .name = "network_bytes_total",
				     .help = "Bytes that tasks have sent and received." };
static const struct metric retransmits = { .name = "tcp_retransmits_total",
					   .help = "Segments that were sent again." };
static const struct metric overflows = { .name = "listen_overflows_total",
					 .help = "Connections that a listener has dropped." };

static void metrics(struct series_set *set, const struct frame *frame)
{
	const struct network *network = &frame->network;

	if (!network->known)
		return;
	for (int protocol = 0; protocol < PROTOCOLS; protocol++) {
		series_note(set, &bytes, real(network->sent_bytes[protocol]),
			    "protocol=\"%s\",direction=\"sent\"", protocol_names[protocol]);
		series_note(set, &bytes, real(network->received_bytes[protocol]),
			    "protocol=\"%s\",direction=\"received\"", protocol_names[protocol]);
	}
	series_note(set, &retransmits, real(network->retransmits), NO_LABELS);
	series_note(set, &overflows, 0, NO_LABELS);
	list_each(listener, &network->listeners)
		series_note(set, &overflows, real(listener->overflows), NO_LABELS);
}

const struct io_section network_io = { .fields = fields, .metrics = metrics };
