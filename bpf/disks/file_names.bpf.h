/* From an inode to its path, as the current task would name it, once for each buffer of rows. */
#pragma once

#include "bpf/common/descriptors.bpf.h"
#include "bpf/common/row_buffers.bpf.h"
#include "bpf/disks/disks.h"

#define OVERLAYFS_MAGIC 0x794c7630
#define MOUNTS_TRIED 256

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct nsproxy {
	struct mnt_namespace *mnt_ns;
};

struct dentry___6_1 {
	union {
		struct hlist_node d_alias;
	} d_u;
};

/* Linux 6.18 made a plain chain of a filesystem's mounts. */
struct super_block___6_18 {
	struct mount *s_mounts;
};

struct mount___6_18 {
	struct mount *mnt_next_for_sb;
};

struct super_block___6_1 {
	struct list_head s_mounts;
};

struct mount___6_1 {
	struct list_head mnt_instance;
};

#pragma clang attribute pop

const volatile struct disk_limits disk_limits;

MAPPED_ARRAY(name_tags, struct slot_set);
MAPPED_ARRAY(file_names, struct file_name);

#define MOUNTS_ARE_CHAINED bpf_core_field_exists(struct mount___6_18, mnt_next_for_sb)

__noinline int lies_below(__u64 address, __u64 top)
{
	struct dentry *dentry = (void *)address;

	for (int depth = 0; depth < PATH_DEPTH_MAX && (__u64)dentry != top; depth++) {
		struct dentry *parent = BPF_CORE_READ(dentry, d_parent);

		if (parent == dentry)
			return false;
		dentry = parent;
	}
	return (__u64)dentry == top;
}

struct mount_search {
	__u64 link, end; /* that lead to the next mount, and to none */
	__u64 dentry, namespace;
	__u64 found;
};

/* One of the task's own namespace ends the search; until then, the first of any will do. */
static long try_mount(__u32 turn, struct mount_search *search)
{
	struct mount *mount = (void *)search->link;

	if (!mount || search->link == search->end)
		return true;
	if (MOUNTS_ARE_CHAINED) {
		search->link = (__u64)BPF_CORE_READ((struct mount___6_18 *)mount, mnt_next_for_sb);
	} else {
		search->link = (__u64)BPF_CORE_READ((struct list_head *)mount, next);
		mount = (void *)((char *)mount -
				 bpf_core_field_offset(struct mount___6_1, mnt_instance));
	}

	bool is_own = (__u64)BPF_CORE_READ(mount, mnt_ns) == search->namespace;

	/* An overlay's layers have mounts that are attached nowhere. */
	if ((search->found && !is_own) || BPF_CORE_READ(mount, mnt_parent) == mount ||
	    !lies_below(search->dentry, (__u64)BPF_CORE_READ(mount, mnt.mnt_root)))
		return false;
	search->found = (__u64)mount + bpf_core_field_offset(struct mount, mnt);
	return is_own;
}

/* The page cache knows no mount, and of several hard links it has any one. */
__noinline int find_place(struct path_climb *climb, __u64 address)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct inode *inode = (void *)address;
	struct super_block *filesystem = BPF_CORE_READ(inode, i_sb);
	__u64 alias = (__u64)BPF_CORE_READ(inode, i_dentry.first);

	if (!climb || !alias)
		return false;
	climb->dentry = alias - (bpf_core_field_exists(struct dentry___6_1, d_u)
					 ? bpf_core_field_offset(struct dentry___6_1, d_u)
					 : bpf_core_field_offset(struct dentry, d_alias));
	climb->mount = climb->root_mount;
	if (lies_below(climb->dentry, climb->root_dentry))
		return true;

	struct mount_search search = { .dentry = climb->dentry,
				       .namespace = (__u64)BPF_CORE_READ(task, nsproxy, mnt_ns) };

	if (MOUNTS_ARE_CHAINED) {
		search.link =
			(__u64)BPF_CORE_READ((struct super_block___6_18 *)filesystem, s_mounts);
	} else {
		search.end = (__u64)filesystem +
			     bpf_core_field_offset(struct super_block___6_1, s_mounts);
		search.link =
			(__u64)BPF_CORE_READ((struct super_block___6_1 *)filesystem, s_mounts.next);
	}
	bpf_loop(MOUNTS_TRIED, try_mount, &search, 0);
	climb->mount = search.found;
	return !!search.found;
}

/* A file of an overlay has an inode of its own, with the number of the one that has the data. */
static __always_inline bool is_file_of(struct file *file, struct inode *inode)
{
	struct inode *own = BPF_CORE_READ(file, f_inode);

	return BPF_CORE_READ(file, f_mapping, host) == inode ||
	       (BPF_CORE_READ(own, i_sb, s_magic) == OVERLAYFS_MAGIC &&
		BPF_CORE_READ(own, i_ino) == BPF_CORE_READ(inode, i_ino));
}

static __always_inline bool is_attached(struct file *file)
{
	struct mount *mount = (void *)((char *)BPF_CORE_READ(file, f_path.mnt) -
				       bpf_core_field_offset(struct mount, mnt));

	return BPF_CORE_READ(mount, mnt_parent) != mount;
}

/*
 * The file as the task has opened it says most. `known` is another that leads to the inode, or 0.
 */
__noinline int read_name(struct file_name *name, __u64 address, __u64 known)
{
	struct path_climb climb = climb_from_root(bpf_get_current_task_btf());
	struct file *file = (void *)file_of_current_call();
	struct inode *inode = (void *)address;

	if (!name)
		return 0;
	name->is_deleted = !BPF_CORE_READ(inode, i_nlink);
	name->path.length = 0;
	if (!file || !is_file_of(file, inode))
		file = known && is_attached((void *)known) ? (void *)known : NULL;
	if (file) {
		climb.mount = (__u64)BPF_CORE_READ(file, f_path.mnt);
		climb.dentry = (__u64)BPF_CORE_READ(file, f_path.dentry);
	} else if (!find_place(&climb, address)) {
		return 0;
	}
	climb_to_top(&climb, &name->path);
	return 0;
}

/* Returns the id of the name, which the collector has by now or will find in that buffer. */
static __always_inline __u64 name_file(__u64 file_id, __u64 inode, __u64 file, __u32 buffer)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 id = slot_mix(file_id, (__u64)BPF_CORE_READ(task, fs, root.mnt)) | 1;
	__u32 sets = disk_limits.name_sets;
	struct file_name *name =
		element(&file_names, slot_of(&name_tags, buffer * sets, sets, id, true));

	if (name && !name->is_taken && !__sync_lock_test_and_set(&name->is_taken, true)) {
		read_name(name, inode, file);
		buffer_count_row(buffer);
	}
	return id;
}
