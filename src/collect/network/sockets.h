/* The BPF object that follows the sockets, and its tables as we see them. */
#pragma once

#include "collect/bpf/row_buffers.h"
#include "model/sum.h"

#include "bpf/network/network.h"

struct sockets {
	struct network_bpf *skeleton;
	struct object *object;
	uint32_t socket_sets;
	struct buffered_rows buffers;

	/* The programs' own memory. */
	struct connection_row *rows;
	const struct peer *peers;
	__u64 *listener_tags;
	struct listener *listeners;
};

/* The hooks that this kernel calls for. It takes the kernel's BTF. */
const struct object_hook *sockets_hooks(const struct kernel *kernel);
/* These two return an errno. The object must be closed also after a failure. */
int sockets_load(struct sockets *sockets, struct kernel *kernel, const struct object_hook *hooks);
int sockets_start(struct sockets *sockets, const struct object_hook *hooks);
/* Adds the listeners that have dropped connections since the last time, or have some waiting. */
void sockets_take_listeners(const struct sockets *sockets, struct frame_sum *sum);
/* The process at the other end, if that is on this machine. */
struct wait_other sockets_peer(const struct sockets *sockets, const struct endpoints *ends);
