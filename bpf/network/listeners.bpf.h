/* No tracepoint tells of a listener's overflows, so the collector has its count read each frame. */
#pragma once

#include "bpf/network/connections.bpf.h"

enum { TCP_ESTABLISHED = 1, TCP_SYN_SENT, TCP_SYN_RECV, TCP_CLOSE_WAIT = 8, TCP_LISTEN = 10 };

MAPPED_ARRAY(listener_tags, struct slot_set);
MAPPED_ARRAY(listeners, struct listener);

static __always_inline void read_listener(struct listener *listener, struct sock *sk)
{
	listener->drops = BPF_CORE_READ(sk, sk_drops.counter);
	listener->queued = BPF_CORE_READ(sk, sk_ack_backlog);
	listener->backlog = BPF_CORE_READ(sk, sk_max_ack_backlog);
}

/* Of the processes that share one, the first is kept. Returns whether there was room. */
__noinline int add_listener(__u64 sk, const struct owner *owner)
{
	if (!owner || !may_name(owner))
		return true;

	struct listener *listener =
		element(&listeners, slot_of(&listener_tags, 0, LISTENER_SETS, sk, true));

	if (!listener || listener->is_ready)
		return !!listener;
	listener->owner = *owner;
	read_endpoints(&listener->endpoints, sk);
	read_listener(listener, (void *)sk);
	listener->counted_drops = listener->drops;
	(void)__sync_lock_test_and_set(&listener->is_ready, true);
	return true;
}

/* Another socket may get its address at once, so its slot gets a tag that no address is. */
__noinline int close_listener(__u64 sk)
{
	int slot = slot_of(&listener_tags, 0, LISTENER_SETS, sk, false);
	struct slot_set *set = element(&listener_tags, (__u32)slot / SLOT_WAYS);
	struct listener *listener = element(&listeners, slot);

	if (!listener || !set)
		return 0;
	read_listener(listener, (void *)sk);
	set->tag[(__u32)slot % SLOT_WAYS] = 1;
	(void)__sync_lock_test_and_set(&listener->has_closed, true);
	return 0;
}

static long poll_listener(__u32 slot, void *unused)
{
	const struct slot_set *set = element(&listener_tags, slot / SLOT_WAYS);
	struct listener *listener = element(&listeners, slot);
	struct sock *sk = set ? (void *)set->tag[slot % SLOT_WAYS] : NULL;

	if (!sk || !listener || !listener->is_ready || listener->has_closed)
		return 0;
	/* If its closing was missed, the memory is another's by now. */
	if (BPF_CORE_READ(sk, __sk_common.skc_state) != TCP_LISTEN) {
		listener->has_closed = true;
		return 0;
	}
	read_listener(listener, sk);
	if (!listener->endpoints.local_port) /* listen() may choose it after the tracepoint */
		read_endpoints(&listener->endpoints, (__u64)sk);
	return 0;
}

SEC("raw_tp") int ask_listeners(void *ctx)
{
	bpf_loop(LISTENER_SETS * SLOT_WAYS, poll_listener, NULL, 0);
	return 0;
}
