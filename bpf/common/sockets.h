/* The two ends of a socket, as the programs read them. */
#pragma once

enum { PROTOCOL_OF_TCP = 6, PROTOCOL_OF_UDP = 17 };

/*
 * It is compared and hashed as words. An address of IPv4 has that family also in a socket of IPv6.
 */
struct endpoints {
	__u64 local[2], remote[2]; /* in the network's byte order */
	__u16 local_port, remote_port;
	__u8 family, protocol;
	__u16 zero;
	__u64 namespace;
};

/* 127.0.0.0/8 or ::1. Both architectures are little-endian. */
static inline int is_loopback(__u32 family, const __u64 *address)
{
	return family == 2 ? (address[0] & 0xff) == 127 : !address[0] && address[1] == 1ULL << 56;
}
