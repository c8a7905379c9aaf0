/*
 * Before Linux 6.3 a socket has no tracepoint for its bytes. There they are taken from the results
 * of system calls and of io_uring's requests.
 */
#pragma once

#include "bpf/common/descriptors.bpf.h"
#include "bpf/common/meter.bpf.h"
#include "bpf/network/connections.bpf.h"

#define MSG_PEEK 2
#define MSG_ERRQUEUE 0x2000
#define TAKES_NO_DATA (MSG_PEEK | MSG_ERRQUEUE)
#define MESSAGES_MAX 1024
#define MESSAGE_SIZE 64 /* of a struct mmsghdr, and the place of its msg_len */
#define MESSAGE_LENGTH_AT 56

/* A bit for each of io_uring's opcodes, which are part of the ABI. */
#define RING_RECEIVES (1ULL << 1 | 1ULL << 4 | 1ULL << 10 | 1ULL << 22 | 1ULL << 27)
#define RING_SENDS \
	(1ULL << 2 | 1ULL << 5 | 1ULL << 9 | 1ULL << 23 | 1ULL << 26 | 1ULL << 30 | 3ULL << 47)

struct io_kiocb {
	struct file *file;
	__u8 opcode;
} __attribute__((preserve_access_index));

__noinline int count_for_file(__u64 address, __u32 direction, __u32 bytes)
{
	struct socket_event event = { .by_task = true, .direction = direction, .bytes = bytes };
	struct file *file = (void *)address;

	if (bytes && (BPF_CORE_READ(file, f_inode, i_mode) & S_IFMT) == S_IFSOCK &&
	    begin_event(&event, (void *)sock_of_file(file), false))
		count_event(&event);
	return 0;
}

struct message_vector {
	__u64 address, bytes;
};

/* Reading the task's memory can deadlock only in an interrupt. */
static long add_message(__u32 place, struct message_vector *vector)
{
	__u32 length = 0;

	bpf_probe_read_user(&length, sizeof(length),
			    (char *)vector->address + (__u64)place * MESSAGE_SIZE +
				    MESSAGE_LENGTH_AT);
	vector->bytes += length;
	return 0;
}

__noinline __u32 bytes_of_messages(__u64 address, __u64 count)
{
	struct message_vector vector = { address };

	if (count <= MESSAGES_MAX)
		bpf_loop(count, add_message, &vector, 0);
	return vector.bytes;
}

/* CALL_ bits. A 32-bit program has other numbers. */
static __always_inline __u32 current_call(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 number = SYSCALL_NUMBER((struct pt_regs *)bpf_task_pt_regs(task));

	barrier_var(number);
	return number < CALL_NUMBERS && !in_compat_syscall(task) ? network_limits.calls[number] : 0;
}

/* Not a copy of the registers, for which the stack has no room. */
#define ARGUMENT(which, regs)                                                                      \
	({                                                                                         \
		__u64 value = 0;                                                                   \
		bpf_probe_read_kernel(&value, sizeof(value), &which((struct saved_regs *)(regs))); \
		value;                                                                             \
	})

HOOK("raw_tp/sys_exit", net_call_end)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 call = (__s64)ctx[1] > 0 ? current_call() : 0;
	__u64 bytes = ctx[1], regs = ctx[0];

	if (!call || (call & CALL_FLAGS_THIRD && ARGUMENT(THIRD_ARGUMENT, regs) & TAKES_NO_DATA) ||
	    (call & CALL_FLAGS_FOURTH && ARGUMENT(FOURTH_ARGUMENT, regs) & TAKES_NO_DATA))
		return;
	if (call & CALL_HAS_VECTOR)
		bytes = bytes_of_messages(ARGUMENT(SECOND_ARGUMENT, regs), bytes);
	count_for_file(file_of_current_call(), call & CALL_SENDS ? SENT : RECEIVED, bytes);
	if (call & CALL_SPLICES)
		count_for_file(file_of_descriptor(task, ARGUMENT(THIRD_ARGUMENT, regs)), SENT,
			       bytes);
	if (call & CALL_SENDS_FILE)
		count_for_file(file_of_descriptor(task, ARGUMENT(SECOND_ARGUMENT, regs)), RECEIVED,
			       bytes);
}

/* Its arguments are those of Linux 6.1 and 6.2. */
HOOK("raw_tp/io_uring_complete", net_ring_end)
{
	struct io_kiocb *request = (void *)ctx[1];

	if (!bpf_core_type_exists(struct io_kiocb) || !request || (__s32)ctx[3] <= 0)
		return;

	__u64 opcode = 1ULL << BPF_CORE_READ(request, opcode) % 64;

	if (opcode & (RING_RECEIVES | RING_SENDS))
		count_for_file((__u64)BPF_CORE_READ(request, file),
			       opcode & RING_SENDS ? SENT : RECEIVED, ctx[3]);
}
