/* The kernel's types of files, and the way from a file up to the root, with no lock. */
#pragma once

#include "bpf/common/shared.bpf.h"
#include "bpf/common/paths.h"

#define PATH_DEPTH_MAX 64
#define S_IFMT 0170000
#define S_IFSOCK 0140000
#define S_IFREG 0100000
#define S_IFBLK 0060000

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct qstr {
	const unsigned char *name;
};

struct hlist_node {
	struct hlist_node *next;
};

struct hlist_head {
	struct hlist_node *first;
};

struct dentry {
	struct dentry *d_parent;
	struct hlist_node d_alias; /* in a union d_u on older kernels */
	struct qstr d_name;
};

struct vfsmount {
	struct dentry *mnt_root;
	struct super_block *mnt_sb;
};

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
	struct mnt_namespace *mnt_ns;
};

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};

struct fs_struct {
	struct path root;
};

struct file {
	struct path f_path;
	struct inode *f_inode;
	struct address_space *f_mapping;
	unsigned int f_iocb_flags;
	void *private_data;
};

struct address_space {
	struct inode *host;
};

struct super_block {
	__u32 s_dev;
	unsigned long s_magic;
	struct file_system_type *s_type;
};

struct file_system_type {
	int fs_flags;
};

struct timespec64 {
	long long tv_sec;
	long tv_nsec;
};

struct inode {
	unsigned short i_mode;
	struct super_block *i_sb;
	struct file_lock_context *i_flctx;
	struct address_space *i_mapping;
	struct hlist_head i_dentry;
	unsigned int i_nlink;
	unsigned long i_ino;
	long long i_size;
	long long i_mtime_sec;
	__u32 i_mtime_nsec;
	__u32 i_generation;
};

#pragma clang attribute pop

/* A place on the way from a file up to the top of its mounts. */
struct path_climb {
	__u64 mount, dentry;
	__u64 root_mount, root_dentry; /* the process's */
};

/* Notes one name, or crosses one mount point. Returns whether there is further to go. */
__noinline int climb_path(struct path_climb *climb, struct path_names *path)
{
	if (!climb || !path)
		return false;

	struct dentry *dentry = (void *)climb->dentry;
	struct mount *mount = (void *)(climb->mount - bpf_core_field_offset(struct mount, mnt));
	__u64 length = path->length;

	if (climb->dentry == climb->root_dentry && climb->mount == climb->root_mount)
		path->inner_length = length;
	if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
		struct mount *parent = BPF_CORE_READ(mount, mnt_parent);

		climb->dentry = (__u64)BPF_CORE_READ(mount, mnt_mountpoint);
		climb->mount = (__u64)parent + bpf_core_field_offset(struct mount, mnt);
		return parent != mount;
	}
	barrier_var(length);
	if (length >= PATH_NAMES_MAX)
		return false;

	long size = bpf_probe_read_kernel_str(path->names + length, PATH_NAME_MAX,
					      BPF_CORE_READ(dentry, d_name.name));

	if (size <= 0)
		return false;
	path->length = length + size;
	climb->dentry = (__u64)BPF_CORE_READ(dentry, d_parent);
	return climb->dentry != (__u64)dentry;
}

static __always_inline struct path_climb climb_from_root(struct task_struct *task)
{
	return (struct path_climb){ .root_mount = (__u64)BPF_CORE_READ(task, fs, root.mnt),
				    .root_dentry = (__u64)BPF_CORE_READ(task, fs, root.dentry) };
}

static __always_inline void climb_to_top(struct path_climb *climb, struct path_names *path)
{
	path->length = path->inner_length = 0;
	for (int i = 0; i < PATH_DEPTH_MAX && climb_path(climb, path); i++)
		continue;
}

/* `climb` has the root of the task that has the file. */
static __always_inline void read_path(struct path_climb *climb, struct path_names *path,
				      struct file *file)
{
	climb->mount = (__u64)BPF_CORE_READ(file, f_path.mnt);
	climb->dentry = (__u64)BPF_CORE_READ(file, f_path.dentry);
	climb_to_top(climb, path);
}
