/* From a task's descriptor to an entry of open_files.h. */
#pragma once

#include "bpf/common/descriptors.bpf.h"
#include "bpf/common/open_files.h"
#include "bpf/common/slots.bpf.h"
#include "bpf/common/sockets.bpf.h"

MAPPED_ARRAY(open_file_tags, struct slot_set);
MAPPED_ARRAY(open_files, struct open_file);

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
		read_endpoints(&kept->endpoints, sock_of_file(file));
	else
		read_path(&climb, &kept->path, file);
	(void)__sync_lock_test_and_set(&kept->ready, true);
	return id;
}
