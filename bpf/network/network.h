/* What network.bpf.c shares with the collector, beyond shared.h. */
#pragma once

#include "bpf/common/cache.h"
#include "bpf/common/owner.h"
#include "bpf/common/slots.h"
#include "bpf/common/sockets.h"

#define LISTENER_SETS 512
#define CALL_NUMBERS 512

/* What a system call does with a socket, for kernels whose sockets have no tracepoints for it. */
enum {
	CALL_SENDS = 1,
	CALL_RECEIVES = 2,
	CALL_SPLICES = 4,      /* from its first descriptor to its third argument */
	CALL_SENDS_FILE = 8,   /* to its first descriptor from its second */
	CALL_HAS_VECTOR = 16,  /* its result counts messages */
	CALL_FLAGS_THIRD = 32, /* which argument may have MSG_PEEK */
	CALL_FLAGS_FOURTH = 64,
};

/* Fixed at load. */
struct network_limits {
	__u32 socket_sets;
	__u8 calls[CALL_NUMBERS]; /* CALL_ bits, by the call's number */
};

/* A TCP socket, by its address. */
struct known_socket {
	struct cache_head head;
	struct owner owner; /* that last used it, or for whom it was connected */
	__u64 born_ns;	    /* 0 if that was before we began */
	__u32 is_accepted;
	__u32 read_up_to;  /* the sequence number to which its bytes have been counted */
	__u32 retransmits; /* the kernel's count, likewise */
};

/* The same by key_of_endpoints(), for whoever waits at its other end. */
struct peer {
	struct cache_head head;
	struct owner owner; /* none until it has been accepted and used */
	__u64 namespace;
};

/* Only a loopback address means something else in each namespace. */
static inline __u64 key_of_endpoints(const struct endpoints *ends)
{
	__u64 key = slot_mix(slot_mix(ends->local[0] + 1, ends->local[1]), ends->local_port);

	key = slot_mix(slot_mix(slot_mix(key, ends->remote[0]), ends->remote[1]),
		       ends->remote_port);
	return slot_mix(key + ends->protocol,
			is_loopback(ends->family, ends->local) ? ends->namespace : 0) |
	       1;
}

/* All that tells one row from another, as the collector has it. */
struct connection_id {
	struct owner owner;
	struct endpoints endpoints;
	__u64 born_ns;
};

enum { RECEIVED, SENT };

struct connection_row {
	struct connection_id id;
	__u8 is_described, is_accepted, has_closed;
	__u32 rtt_us;
	__u64 bytes[2];
	__u64 retransmits;
};

/* In a table of slots.h, by the socket's address. The collector frees those that have closed. */
struct listener {
	struct owner owner;
	struct endpoints endpoints;
	__u32 drops, counted_drops; /* the kernel's count; and how it stood at the last frame */
	__u32 queued, backlog;
	__u32 is_ready, has_closed;
};
