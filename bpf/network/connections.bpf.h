/* Counts bytes for a task and its connection, and keeps what a later softirq must know of that. */
#pragma once

#include "bpf/common/cache.bpf.h"
#include "bpf/common/owner.bpf.h"
#include "bpf/common/row_buffers.bpf.h"
#include "bpf/common/rows.bpf.h"
#include "bpf/common/sockets.bpf.h"
#include "bpf/network/network.h"

struct tcp_sock {
	__u32 copied_seq, rcv_nxt, srtt_us, total_retrans;
} __attribute__((preserve_access_index));

const volatile struct network_limits network_limits;

MAPPED_ARRAY(connection_rows, struct connection_row);
MAPPED_ARRAY(known_sockets, struct known_socket);
MAPPED_ARRAY(peers, struct peer);

/* Within BPF_CORE_READ(), a member of one of our own types would be sought in the kernel's. */
#define TCP_FIELD(sk, field)                         \
	({                                           \
		struct tcp_sock *tcp = (void *)(sk); \
		BPF_CORE_READ(tcp, field);           \
	})

static __always_inline struct known_socket *find_socket(__u64 sk)
{
	return cache_find(&known_sockets, network_limits.socket_sets, sk);
}

/* One that we have not known is taken as it stands. */
static __always_inline struct known_socket *take_socket(__u64 sk, __u64 now)
{
	bool is_known = find_socket(sk);
	struct known_socket *known =
		cache_take(&known_sockets, network_limits.socket_sets, sk, now, sizeof(*known));

	if (known && !is_known) {
		known->read_up_to = TCP_FIELD(sk, copied_seq);
		known->retransmits = TCP_FIELD(sk, total_retrans);
	}
	return known;
}

__noinline int note_peer(const struct connection_id *id)
{
	if (!id || !id->endpoints.remote_port)
		return 0;

	struct peer *peer =
		cache_take(&peers, network_limits.socket_sets, key_of_endpoints(&id->endpoints),
			   bpf_ktime_get_ns(), sizeof(*peer));

	if (peer) {
		peer->owner = id->owner;
		peer->namespace = id->endpoints.namespace;
	}
	return 0;
}

/* One event of a socket. */
struct socket_event {
	__u64 sk;
	__u64 addresses; /* any mix of them, as a socket can be connected anew */
	__u32 is_tcp;	 /* and not MPTCP, whose socket has none of TCP's fields */
	__u32 by_task;	 /* the current one; else it goes to the one that last used the socket */
	__u32 direction, bytes;
	__u32 retransmits, closes;
	__u32 rtt_us;
};

__noinline int describe_connection(struct connection_row *row, const struct socket_event *event)
{
	if (!row || !event)
		return 0;

	struct known_socket *known =
		event->is_tcp ? take_socket(event->sk, bpf_ktime_get_ns()) : NULL;

	if (event->by_task)
		current_owner(&row->id.owner);
	if (known && event->by_task)
		known->owner = row->id.owner;
	if (known) {
		row->id.owner = known->owner;
		row->id.born_ns = known->born_ns;
		row->is_accepted = known->is_accepted;
	}
	if (!may_name(&row->id.owner))
		return 0;
	read_endpoints(&row->id.endpoints, event->sk);
	return note_peer(&row->id);
}

__noinline int count_for_task(const struct socket_event *event, __u32 epoch)
{
	struct scope scope;

	if (!event || !scope_within(&scope, epoch))
		return 0;

	struct task_row *row = row_of(&scope, bpf_get_current_task_btf());

	if (row)
		add(*(event->direction == SENT ? &row->counts.sent_bytes
					       : &row->counts.received_bytes),
		    event->bytes);
	return 0;
}

/* Returns whether there was room. Two that describe one row at once write the same. */
__noinline int count_in_row(const struct socket_event *event, __u32 buffer)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (!event)
		return false;

	__u64 who = event->by_task ? task->self_exec_id << 32 | task->tgid : 0;
	struct connection_row *row =
		element(&connection_rows,
			buffer_slot(buffer, slot_mix(slot_mix(event->sk, event->addresses), who)));

	if (!row)
		return false;
	if (!row->is_described) {
		describe_connection(row, event);
		row->is_described = true;
		buffer_count_row(buffer);
	}
	add(*(event->direction == SENT ? &row->bytes[SENT] : &row->bytes[RECEIVED]), event->bytes);
	if (event->retransmits)
		add(row->retransmits, event->retransmits);
	if (event->closes)
		row->has_closed = true;
	if (event->is_tcp)
		row->rtt_us = event->rtt_us;
	return true;
}

/* The kernel's own sockets, as those of NFS, may be used in a softirq. */
__noinline int count_event(struct socket_event *event)
{
	struct scope scope;

	if (!event || !scope_enter(&scope))
		return 0;
	if (in_interrupt(scope.state) || !bpf_get_current_task_btf()->pid)
		event->by_task = false;
	if (scope.settings->io) {
		__u32 buffer = buffer_in(scope.bank);

		if (event->by_task)
			count_for_task(event, scope.epoch);
		if (!count_in_row(event, buffer)) {
			buffer_count_rest(buffer,
					  constants.filtering && event->by_task && task_passes(),
					  event->bytes);
			add(scope.counts->full[FULL_CONNECTIONS], 1);
		}
	}
	scope_leave(&scope);
	return 0;
}

/* A hook's own argument can be read with plain loads, which are far cheaper. */
#define SOCK_FIELD(sk, field, is_typed) ((is_typed) ? (sk)->field : BPF_CORE_READ(sk, field))

/* False for any socket but one of TCP or UDP. */
static __always_inline bool begin_event(struct socket_event *event, struct sock *sk, bool is_typed)
{
	__u32 protocol = SOCK_FIELD(sk, sk_protocol, is_typed);

	if (!protocol_of(SOCK_FIELD(sk, __sk_common.skc_family, is_typed),
			 SOCK_FIELD(sk, sk_type, is_typed), protocol))
		return false;
	event->sk = (__u64)sk; /* which is a number to the verifier once a global function has it */
	event->is_tcp = protocol == PROTOCOL_OF_TCP;
	event->addresses = slot_mix(SOCK_FIELD(sk, __sk_common.skc_addrpair, is_typed),
				    SOCK_FIELD(sk, __sk_common.skc_portpair, is_typed));
	if (!event->is_tcp)
		return true;

	struct tcp_sock *tcp = is_typed ? bpf_skc_to_tcp_sock(sk) : (void *)sk;

	if (tcp)
		event->rtt_us = SOCK_FIELD(tcp, srtt_us, is_typed) / 8;
	return true;
}
