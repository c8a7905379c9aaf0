/*
 * The network instrument: when its programs are there, and how their rows become a frame's section.
 */
#include "base/clock.h"
#include "collect/bpf/features.h"
#include "collect/instrument.h"
#include "collect/network/connection_rows.h"
#include "collect/network/sockets.h"

struct network_gathering {
	struct collection *collection;
	struct sockets sockets; /* its object is NULL on a kernel that lacks the hooks */
	struct connection_rows rows;
};

/* Only --check pays for loading the programs just to see. */
static void check(void *self, struct collection *collection)
{
	struct kernel *kernel = &collection->kernel;
	struct sockets trial = { 0 };

	kernel->socket_hooks = sockets_hooks(kernel);
	if (features_require_hooks(kernel, FEATURE_CONNECTIONS, kernel->socket_hooks,
				   "the addresses of sockets") &&
	    collection->setup.check)
		features_note_load(kernel, FEATURE_CONNECTIONS,
				   sockets_load(&trial, kernel, kernel->socket_hooks));
	object_close(trial.object);
}

static bool wanted(const struct settings *settings)
{
	return settings->io;
}

/* The disks are worth having without the network, and refuse if the kernel has neither. */
static bool open_network(void *self, struct collection *collection, struct error *error)
{
	struct network_gathering *network = self;
	struct kernel *kernel = &collection->kernel;

	if (!kernel_has(kernel, FEATURE_CONNECTIONS)) {
		if (kernel_has(kernel, FEATURE_FILES))
			kernel->notice = text_sentence("there is no network traffic here: %.600s",
						       kernel->features[FEATURE_CONNECTIONS].why);
		return true;
	}

	int code = sockets_load(&network->sockets, kernel, kernel->socket_hooks);

	code = code ? code : sockets_start(&network->sockets, kernel->socket_hooks);
	network->collection = collection;
	collection->sockets = code ? NULL : &network->sockets;
	return features_explain(kernel, FEATURE_CONNECTIONS, code,
				"there is no network traffic here", error);
}

static void arm(void *self, struct collection *collection)
{
	if (collection->sockets)
		buffered_rows_arm(&((struct network_gathering *)self)->sockets.buffers);
}

static void take_row(void *context, size_t slot)
{
	struct network_gathering *network = context;

	connection_rows_add(&network->rows, &network->sockets.rows[slot]);
	network->sockets.rows[slot] = (struct connection_row){ 0 };
}

static void drain(struct network_gathering *network)
{
	buffered_rows_drain(&network->sockets.buffers, take_row, network,
			    &network->rows.sum.frame.network.rest);
}

static void read_bank(void *self, struct reading *reading)
{
	struct network_gathering *gathering = self;
	struct network *network = &gathering->rows.sum.frame.network;

	if (!gathering->sockets.object)
		return;
	drain(gathering);
	connection_rows_settle(&gathering->rows, reading->start);
	sockets_take_listeners(&gathering->sockets, &gathering->rows.sum);
	network->known = true;
	network_fit(network, CONNECTIONS_MAX);
	reading->frame->network = network_copy(network, reading->arena);
	connection_rows_clear(&gathering->rows);
}

static uint64_t step(void *self, struct collection *collection)
{
	struct network_gathering *network = self;
	struct buffered_rows *buffers = &network->sockets.buffers;
	uint64_t next = NEVER;

	if (network->sockets.object && buffered_rows_turn(buffers, buffers->slots / 4, &next))
		drain(network);
	if (connection_rows_are_many(&network->rows))
		connection_rows_settle(&network->rows, collection->frame_start);
	return next;
}

static void close_network(void *self)
{
	struct network_gathering *network = self;

	if (network->collection)
		network->collection->sockets = NULL;
	object_close(network->sockets.object);
	connection_rows_clear(&network->rows);
}

const struct instrument network_instrument = {
	.size = sizeof(struct network_gathering),
	.check = check,
	.wanted = wanted,
	.open = open_network,
	.arm = arm,
	.read = read_bank,
	.step = step,
	.close = close_network,
};
