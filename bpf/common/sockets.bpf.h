/* The kernel's types of sockets, and the reading of their addresses. */
#pragma once

#include "bpf/common/paths.bpf.h"
#include "bpf/common/sockets.h"

#define AF_INET 2
#define AF_INET6 10
#define SOCK_STREAM 1
#define SOCK_DGRAM 2
#define IPPROTO_MPTCP 262

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct in6_addr {
	__u8 bytes[16];
};

typedef struct {
	struct net *net;
} possible_net_t;

struct sock_common {
	__u64 skc_addrpair;
	__be32 skc_daddr, skc_rcv_saddr;
	__u32 skc_portpair;
	__be16 skc_dport;
	unsigned short skc_family;
	unsigned char skc_state;
	possible_net_t skc_net;
	struct in6_addr skc_v6_daddr, skc_v6_rcv_saddr;
};

struct sock {
	struct sock_common __sk_common;
	__u16 sk_type, sk_protocol;
	__u8 sk_shutdown;
	atomic_t sk_drops;
	__u32 sk_ack_backlog, sk_max_ack_backlog;
};

struct inet_sock {
	__be16 inet_sport;
};

struct socket {
	struct sock *sk;
};

#pragma clang attribute pop

static __always_inline __u64 sock_of_file(struct file *file)
{
	struct socket *socket = BPF_CORE_READ(file, private_data);

	return (__u64)BPF_CORE_READ(socket, sk);
}

/* 0 for any but TCP and UDP. A raw socket can have either's number. */
static __always_inline __u32 protocol_of(__u32 family, __u32 type, __u32 protocol)
{
	if (family != AF_INET && family != AF_INET6)
		return 0;
	if (type == SOCK_STREAM && (protocol == PROTOCOL_OF_TCP || protocol == IPPROTO_MPTCP))
		return PROTOCOL_OF_TCP;
	return type == SOCK_DGRAM && protocol == PROTOCOL_OF_UDP ? PROTOCOL_OF_UDP : 0;
}

/* Returns the protocol. */
__noinline int read_endpoints(struct endpoints *ends, __u64 address)
{
	struct sock *sk = (void *)address;
	struct sock_common *common = (void *)address; /* with which it begins */

	if (!ends)
		return 0;
	*ends = (struct endpoints){ .family = BPF_CORE_READ(common, skc_family) };
	if (ends->family != AF_INET && ends->family != AF_INET6)
		return 0;
	ends->protocol = protocol_of(ends->family, BPF_CORE_READ(sk, sk_type),
				     BPF_CORE_READ(sk, sk_protocol));
	/* Unlike skc_num, this stays when a closed socket has given up its port. */
	ends->local_port = __builtin_bswap16(BPF_CORE_READ((struct inet_sock *)sk, inet_sport));
	ends->remote_port = __builtin_bswap16(BPF_CORE_READ(common, skc_dport));
	if (bpf_core_field_exists(((possible_net_t *)0)->net))
		ends->namespace = (__u64)BPF_CORE_READ(common, skc_net.net);
	if (ends->family == AF_INET6 && bpf_core_field_exists(common->skc_v6_daddr)) {
		bpf_core_read(ends->local, sizeof(ends->local), &common->skc_v6_rcv_saddr);
		bpf_core_read(ends->remote, sizeof(ends->remote), &common->skc_v6_daddr);
		if (ends->remote[0] || (__u32)ends->remote[1] != 0xffff0000)
			return ends->protocol;
		ends->family = AF_INET;
	}
	ends->local[0] = BPF_CORE_READ(common, skc_rcv_saddr);
	ends->remote[0] = BPF_CORE_READ(common, skc_daddr);
	ends->local[1] = ends->remote[1] = 0;
	return ends->protocol;
}
