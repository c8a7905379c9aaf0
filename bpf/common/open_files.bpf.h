/* From a task's descriptor to an entry of open_files.h. */
#pragma once

#include "bpf/common/open_files.h"
#include "bpf/common/paths.bpf.h"
#include "bpf/common/slots.bpf.h"

#define S_IFMT 0170000
#define S_IFSOCK 0140000
#define AF_INET 2
#define AF_INET6 10

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct fdtable {
	unsigned int max_fds;
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct in6_addr {
	__u8 bytes[16];
};

struct sock_common {
	__be32 skc_daddr, skc_rcv_saddr;
	__be16 skc_dport;
	__u16 skc_num;
	unsigned short skc_family;
	struct in6_addr skc_v6_daddr, skc_v6_rcv_saddr;
};

struct sock {
	struct sock_common __sk_common;
};

struct socket {
	short type;
	struct sock *sk;
};

#pragma clang attribute pop

MAPPED_ARRAY(open_file_tags, struct slot_set);
MAPPED_ARRAY(open_files, struct open_file);

/* The address of its struct file, or 0. */
static __always_inline __u64 file_of_descriptor(struct task_struct *task, __u32 descriptor)
{
	struct fdtable *table = BPF_CORE_READ(task, files, fdt);
	__u64 file = 0;

	if (descriptor < BPF_CORE_READ(table, max_fds))
		bpf_probe_read_kernel(&file, sizeof(file), BPF_CORE_READ(table, fd) + descriptor);
	return file;
}

static __always_inline void read_socket(struct open_file *kept, struct socket *socket)
{
	struct sock_common *common = (void *)BPF_CORE_READ(socket, sk); /* with which it begins */

	kept->type = BPF_CORE_READ(socket, type);
	kept->family = BPF_CORE_READ(common, skc_family);
	kept->local_port = BPF_CORE_READ(common, skc_num);
	kept->remote_port = __builtin_bswap16(BPF_CORE_READ(common, skc_dport));
	if (kept->family == AF_INET) {
		bpf_core_read(kept->local, 4, &common->skc_rcv_saddr);
		bpf_core_read(kept->remote, 4, &common->skc_daddr);
	} else if (bpf_core_field_exists(common->skc_v6_daddr)) {
		bpf_core_read(kept->local, sizeof(kept->local), &common->skc_v6_rcv_saddr);
		bpf_core_read(kept->remote, sizeof(kept->remote), &common->skc_v6_daddr);
	}
}

/* Returns its id, or 0. Two that enter one file at once can leave its path garbled, and no more. */
__noinline __u64 note_open_file(__u64 task, __u64 address)
{
	struct file *file = (void *)address;

	if (!file)
		return 0;

	__u64 inode = BPF_CORE_READ(file, f_inode, i_ino);
	__u64 id =
		slot_mix(slot_mix(address, (__u64)BPF_CORE_READ(file, f_path.dentry)), inode) | 1;
	struct open_file *kept =
		element(&open_files, slot_of(&open_file_tags, 0, OPEN_FILE_SETS, id, true));

	if (!kept || kept->ready)
		return kept ? id : 0;

	struct path_climb climb = climb_from_root((void *)task);

	kept->inode = inode;
	kept->mode = BPF_CORE_READ(file, f_inode, i_mode);
	if ((kept->mode & S_IFMT) == S_IFSOCK)
		read_socket(kept, BPF_CORE_READ(file, private_data));
	else
		read_path(&climb, &kept->path, file);
	(void)__sync_lock_test_and_set(&kept->ready, true);
	return id;
}
