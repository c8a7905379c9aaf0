/* Counts what each process sends and receives by TCP and UDP, and follows TCP's connections. */
#define READS_USER_MEMORY /* the lengths of a vector of messages, before Linux 6.3 */
#include "bpf/network/listeners.bpf.h"
#include "bpf/network/socket_calls.bpf.h"

#define RCV_SHUTDOWN 1

HOOK("tp_btf/sock_send_length", net_send)
{
	struct socket_event event = { .by_task = true, .direction = SENT, .bytes = ctx[1] };

	if ((int)event.bytes > 0 && begin_event(&event, (void *)ctx[0], true))
		count_event(&event);
}

/* Returns what has been read from a TCP socket since the last time. The FIN has a number too. */
__noinline __u32 catch_up_reads(__u64 sk)
{
	struct known_socket *known = find_socket(sk);
	__u32 position = TCP_FIELD(sk, copied_seq);

	if (!known)
		return 0;

	__u32 bytes = position - known->read_up_to;

	known->read_up_to = position;
	if (bytes && position == TCP_FIELD(sk, rcv_nxt) &&
	    BPF_CORE_READ((struct sock *)sk, sk_shutdown) & RCV_SHUTDOWN)
		bytes--;
	return (int)bytes > 0 ? bytes : 0;
}

__noinline int note_read(const struct socket_event *event)
{
	struct known_socket *known = event ? find_socket(event->sk) : NULL;

	if (known)
		known->read_up_to = TCP_FIELD(event->sk, copied_seq);
	return !!known;
}

static __always_inline bool in_ring_worker(void)
{
	return bpf_get_current_task_btf()->flags & PF_IO_WORKER;
}

HOOK("tp_btf/sock_recv_length", net_receive)
{
	struct socket_event event = { .by_task = true, .direction = RECEIVED, .bytes = ctx[1] };

	if ((int)event.bytes <= 0 || ctx[2] & TAKES_NO_DATA ||
	    !begin_event(&event, (void *)ctx[0], true))
		return;
	/*
	 * Nothing says whether a worker of io_uring splices, so the next hook counts all its reads.
	 */
	if (event.is_tcp && note_read(&event) && in_ring_worker())
		return;
	count_event(&event);
}

/* A splice from a socket does not pass the hook above. Every read of TCP passes this one. */
HOOK("raw_tp/tcp_rcv_space_adjust", net_splice)
{
	if (!in_ring_worker() && !(current_call() & (CALL_SPLICES | CALL_SENDS_FILE)))
		return;

	struct socket_event event = { .by_task = true,
				      .direction = RECEIVED,
				      .bytes = catch_up_reads(ctx[0]) };

	if (begin_event(&event, (void *)ctx[0], false))
		count_event(&event);
}

/* The kernel counts segments, of which one buffer can have several. */
HOOK("raw_tp/tcp_retransmit_skb", net_retransmit)
{
	struct known_socket *known = find_socket(ctx[0]);
	struct socket_event event = { .retransmits = 1 };

	if (known) {
		__u32 total = TCP_FIELD(ctx[0], total_retrans);

		event.retransmits = total > known->retransmits ? total - known->retransmits : 1;
		known->retransmits = total;
	}
	if (begin_event(&event, (void *)ctx[0], false))
		count_event(&event);
}

/* A client's is born in connect(), and a server's in a softirq, before anybody has accepted it. */
__noinline int note_birth(__u64 sk, __u32 is_accepted)
{
	__u64 now = bpf_ktime_get_ns();
	struct known_socket *known = take_socket(sk, now);

	if (!known)
		return 0;
	known->owner = (struct owner){};
	known->born_ns = now;
	known->is_accepted = is_accepted;
	known->retransmits = TCP_FIELD(sk, total_retrans);
	if (!is_accepted)
		current_owner(&known->owner);
	return 0;
}

/* The first number of the other side's bytes is known from here on. */
__noinline int note_established(__u64 sk)
{
	struct known_socket *known = find_socket(sk);
	struct connection_id id = {};

	if (!known)
		return 0;
	known->read_up_to = TCP_FIELD(sk, rcv_nxt);
	id.owner = known->owner;
	read_endpoints(&id.endpoints, sk);
	return note_peer(&id);
}

/* The collector sums the connections that have begun and ended within a frame. */
__noinline int note_close(__u64 sk)
{
	const struct known_socket *known = find_socket(sk);
	struct socket_event event = { .closes = true };

	if (known && known->born_ns && known->owner.comm[0] &&
	    begin_event(&event, (void *)sk, false))
		count_event(&event);
	return 0;
}

/* Any change from one of these states to another is the start of its end. */
static __always_inline bool is_open(int state)
{
	return state == TCP_ESTABLISHED || state == TCP_CLOSE_WAIT || state == TCP_SYN_SENT;
}

HOOK("raw_tp/inet_sock_set_state", net_state)
{
	__u64 sk = ctx[0];
	int before = ctx[1], after = ctx[2];
	struct owner owner = {};

	if (BPF_CORE_READ((struct sock *)sk, sk_protocol) != PROTOCOL_OF_TCP)
		return;
	if (after == TCP_SYN_SENT || (before == TCP_SYN_RECV && after == TCP_ESTABLISHED))
		note_birth(sk, after == TCP_ESTABLISHED);
	if (after == TCP_ESTABLISHED) {
		note_established(sk);
	} else if (after == TCP_LISTEN) {
		current_owner(&owner);
		add_listener(sk, &owner);
	} else if (before == TCP_LISTEN) {
		close_listener(sk);
	} else if (is_open(before) && !is_open(after)) {
		note_close(sk);
	}
}

__noinline int adopt_socket(__u64 sk, struct connection_id *id)
{
	if (!id || !read_endpoints(&id->endpoints, sk))
		return 0;
	if (BPF_CORE_READ((struct sock *)sk, sk_protocol) != PROTOCOL_OF_TCP)
		return note_peer(id);
	if (BPF_CORE_READ((struct sock *)sk, __sk_common.skc_state) == TCP_LISTEN)
		return add_listener(sk, &id->owner);

	struct known_socket *known = take_socket(sk, bpf_ktime_get_ns());

	if (known && !known->owner.comm[0])
		known->owner = id->owner;
	return note_peer(id);
}

/* Finds the sockets that are there already, in every namespace. */
SEC("iter/task_file") int find_sockets(struct bpf_iter__task_file *ctx)
{
	struct control *shared = element(&control, 0);
	struct task_struct *task = ctx->task;
	struct file *file = ctx->file;
	struct connection_id id = {};

	if (!shared || !task || !file)
		return 0;
	describe_owner(&id.owner, shared, task);
	if (may_name(&id.owner) && (BPF_CORE_READ(file, f_inode, i_mode) & S_IFMT) == S_IFSOCK)
		adopt_socket(sock_of_file(file), &id);
	return 0;
}
