#include "report/resources/network.h"

#include "model/names.h"

static bool has_no_port(const char *address)
{
	const char *port = strrchr(address, ':');

	return port && !strcmp(port, ":0");
}

/* The sum of short connections has no port for their clients. */
static struct line address_in_words(const char *address, const struct connection *connection)
{
	struct line line = { "" };

	if (connection->summed && has_no_port(address))
		say(line, "%.*s*", (int)MIN(strlen(address) - 1, 64), address);
	else
		say(line, "%.64s", address);
	return line;
}

static void connection_row(const struct table *table, size_t index, struct cells *out)
{
	const struct frame *frame = table->frame;
	const struct connection *connection = &frame->network.connections.v[index];
	struct line remote =
		address_in_words(connection->remote ? connection->remote : "(any)", connection);

	if (connection->summed)
		say(remote, " ×%s", brief_count(real(connection->summed)).s);
	cell_bytes(out, frame, connection->received_bytes);
	cell_bytes(out, frame, connection->sent_bytes);
	cell_text(out, brief_duration(real(connection->rtt_ns)).s);
	cell_text(out, connection->protocol == PROTOCOL_TCP
			       ? brief_count(real(connection->retransmits)).s
			       : NULL);
	cell_tone(out, connection->retransmits ? TONE_WARNING : TONE_FAINT);
	cell_text(out, process_in_words(&connection->process).s);
	cell_text(out, name_in(protocol_names, connection->protocol));
	cell_text(out, address_in_words(connection->local, connection).s);
	cell_text(out, remote.s);
}

static uint64_t connection_identity(const struct table *table, size_t index)
{
	const struct connection *connection = &table->frame->network.connections.v[index];

	return ((process_identity(&connection->process) * 31 + text_hash(connection->local)) * 31 +
		text_hash(connection->remote) + (uint64_t)connection->protocol) *
		       2 +
	       1;
}

struct table network_report_table(const struct frame *frame)
{
	static const struct column columns[] = {
		{ "IN/s", 6 },
		{ "OUT/s", 6 },
		{ "RTT", 6, 2 },
		{ "RETR", 4, 1 },
		{ "PROCESS", -14, .is_answer = true },
		{ "BY", -3, 3 },
		{ "LOCAL", -12, .keeps_end = true },
		{ "REMOTE", -15, .keeps_end = true, .is_answer = true },
	};
	struct table table = TABLE("Connections", columns, frame->network.connections.n,
				   connection_row, frame, NULL);

	table.identity = connection_identity;
	return table;
}

const char *network_report_overflows(const struct frame *frame, struct arena *arena)
{
	const struct listening_port *worst = NULL;

	list_each(listener, &frame->network.listeners)
		worst = listener->overflows > (worst ? worst->overflows : 0) ? listener : worst;
	if (!worst)
		return NULL;
	return arena_printf(arena,
			    "%s dropped %s attempt%s to connect to %s, as it accepts too slowly "
			    "for its backlog of %s",
			    process_in_words(&worst->process).s,
			    brief_count(real(worst->overflows)).s, worst->overflows == 1 ? "" : "s",
			    worst->local, brief_count(real(worst->backlog)).s);
}
