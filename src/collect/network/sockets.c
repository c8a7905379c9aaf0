#include "collect/network/sockets.h"

#include <errno.h>
#include <sys/syscall.h>

#include "collect/bpf/owners.h"
#include "collect/threads/file_names.h"

#include "network.skel.h"

#define LISTENER_SLOTS ((size_t)LISTENER_SETS * SLOT_WAYS)

static const struct object_hook socket_hooks[] = {
	{ "inet_sock_set_state", "net_state" },	  { "tcp_retransmit_skb", "net_retransmit" },
	{ "tcp_rcv_space_adjust", "net_splice" }, { "sock_recv_length", "net_receive" },
	{ "sock_send_length", "net_send" },	  { 0 },
};

static const struct object_hook call_hooks[] = {
	{ "inet_sock_set_state", "net_state" },
	{ "tcp_retransmit_skb", "net_retransmit" },
	{ "io_uring_complete", "net_ring_end", .optional = true },
	{ "sys_exit", "net_call_end" },
	{ 0 },
};

static const uint8_t socket_calls[CALL_NUMBERS] = {
	[SYS_read] = CALL_RECEIVES,
	[SYS_readv] = CALL_RECEIVES,
	[SYS_preadv2] = CALL_RECEIVES,
	[SYS_recvfrom] = CALL_RECEIVES | CALL_FLAGS_FOURTH,
	[SYS_recvmsg] = CALL_RECEIVES | CALL_FLAGS_THIRD,
	[SYS_recvmmsg] = CALL_RECEIVES | CALL_FLAGS_FOURTH | CALL_HAS_VECTOR,
	[SYS_write] = CALL_SENDS,
	[SYS_writev] = CALL_SENDS,
	[SYS_pwritev2] = CALL_SENDS,
	[SYS_sendto] = CALL_SENDS,
	[SYS_sendmsg] = CALL_SENDS,
	[SYS_sendmmsg] = CALL_SENDS | CALL_HAS_VECTOR,
	[SYS_splice] = CALL_RECEIVES | CALL_SPLICES,
	[SYS_sendfile] = CALL_SENDS | CALL_SENDS_FILE,
};

const struct object_hook *sockets_hooks(const struct kernel *kernel)
{
	return loader_has_tracepoint(&kernel->loader, "sock_send_length") ? socket_hooks
									  : call_hooks;
}

int sockets_load(struct sockets *sockets, struct kernel *kernel, const struct object_hook *hooks)
{
	struct network_bpf *skeleton = sockets->skeleton =
		OBJECT_OPEN(sockets->object, kernel, network);
	struct buffered_rows *buffers = &sockets->buffers;
	uint32_t known = 32768 + 1024 * MIN(kernel->constants.cpu_limit, 256);

	if (!skeleton)
		return errno;
	*buffers = buffered_rows_for(kernel);
	skeleton->rodata->buffer_sets = buffers->slots / SLOT_WAYS;
	skeleton->rodata->network_limits.socket_sets = sockets->socket_sets = known / CACHE_WAYS;
	memcpy(skeleton->rodata->network_limits.calls, socket_calls, sizeof(socket_calls));
	object_keep_only(sockets->object, hooks);
	bpf_program__set_autoload(skeleton->progs.find_sockets, true);
	bpf_program__set_autoload(skeleton->progs.ask_listeners, true);

	const __typeof__(skeleton->maps) *maps = &skeleton->maps;

	return object_load(
		sockets->object,
		OBJECT_MAPS({ maps->row_buffers, 1, &buffers->shared },
			    { maps->buffer_tags, 2 * buffers->slots / SLOT_WAYS, &buffers->tags },
			    { maps->connection_rows, 2 * buffers->slots, &sockets->rows },
			    { maps->known_sockets, known }, { maps->peers, known, &sockets->peers },
			    { maps->listener_tags, LISTENER_SETS, &sockets->listener_tags },
			    { maps->listeners, LISTENER_SLOTS, &sockets->listeners }));
}

static void take_nothing(void *context, const void *record)
{
}

int sockets_start(struct sockets *sockets, const struct object_hook *hooks)
{
	int code = object_attach(sockets->object, hooks);

	if (!code)
		loader_iterate(sockets->skeleton->progs.find_sockets, 0, 1, take_nothing, NULL);
	return code;
}

void sockets_take_listeners(const struct sockets *sockets, struct frame_sum *sum)
{
	loader_run(sockets->skeleton->progs.ask_listeners, 0, 0);
	for (size_t slot = 0; slot < LISTENER_SLOTS; slot++) {
		struct listener *listener = &sockets->listeners[slot];

		if (!sockets->listener_tags[slot] ||
		    !__atomic_load_n(&listener->is_ready, __ATOMIC_SEQ_CST))
			continue;

		bool has_closed = __atomic_load_n(&listener->has_closed, __ATOMIC_SEQ_CST);
		uint32_t drops = listener->drops;
		struct listening_port port = { process_of(&listener->owner),
					       .overflows = drops - listener->counted_drops,
					       .queued = has_closed ? 0 : listener->queued,
					       .backlog = listener->backlog };

		listener->counted_drops = drops;
		if (port.overflows || port.queued) {
			struct address local = address_of_end(&listener->endpoints, END_LOCAL);

			port.local = local.s;
			network_count_listener(sum, &port);
		}
		if (has_closed) {
			*listener = (struct listener){ 0 };
			__atomic_store_n(&sockets->listener_tags[slot], 0, __ATOMIC_SEQ_CST);
		}
	}
}

static const struct peer *find_peer(const struct sockets *sockets, const struct endpoints *ends)
{
	uint64_t key = key_of_endpoints(ends);
	const struct peer *ways =
		&sockets->peers[(size_t)slot_set_of(key, sockets->socket_sets) * CACHE_WAYS];

	for (int way = 0; way < CACHE_WAYS; way++)
		if (ways[way].head.key == key)
			return &ways[way];
	return NULL;
}

/* One that has no address of its own takes connections to all. */
static const struct owner *find_listener(const struct sockets *sockets,
					 const struct endpoints *ends)
{
	for (size_t slot = 0; slot < LISTENER_SLOTS; slot++) {
		const struct endpoints *own = &sockets->listeners[slot].endpoints;

		if (sockets->listener_tags[slot] && own->local_port == ends->local_port &&
		    own->namespace == ends->namespace &&
		    (!(own->local[0] | own->local[1]) ||
		     !memcmp(own->local, ends->local, sizeof(own->local))))
			return &sockets->listeners[slot].owner;
	}
	return NULL;
}

/*
 * A connection that has not been made or not been used yet has only the listener at its other end.
 */
struct wait_other sockets_peer(const struct sockets *sockets, const struct endpoints *ends)
{
	struct endpoints other = *ends;

	memcpy(other.local, ends->remote, sizeof(other.local));
	memcpy(other.remote, ends->local, sizeof(other.remote));
	other.local_port = ends->remote_port;
	other.remote_port = ends->local_port;

	const struct peer *peer = find_peer(sockets, &other);
	const struct owner *owner = peer && peer->owner.comm[0] ? &peer->owner : NULL;
	bool is_here = peer || is_loopback(other.family, other.local) ||
		       !memcmp(other.local, other.remote, sizeof(other.local));

	other.namespace = peer ? peer->namespace : other.namespace;
	if (!owner && is_here && other.protocol == PROTOCOL_OF_TCP)
		owner = find_listener(sockets, &other);
	if (!owner)
		return (struct wait_other){ 0 };

	struct process process = process_of(owner);
	struct wait_other found = { true, { process.pid, process.pid } };

	memcpy(found.process.comm, process.comm, COMM_SIZE);
	return found;
}
