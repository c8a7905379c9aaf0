/* What a bio carries: pages of the cache, a direct transfer, swap, or the filesystem's own. */
#pragma once

#include "bpf/common/descriptors.bpf.h"
#include "bpf/common/pages.bpf.h"
#include "bpf/disks/disks.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct block_device_operations {
	void *submit_bio;
};

struct gendisk {
	char disk_name[DISK_NAME_SIZE];
	const struct block_device_operations *fops;
	struct list_head slave_bdevs;
};

struct block_device {
	struct gendisk *bd_disk;
};

struct bvec_iter {
	unsigned int bi_size;
};

struct bio_vec {
	struct page *bv_page;
};

struct bio {
	struct bio *bi_next;
	struct block_device *bi_bdev;
	__u32 bi_opf;
	unsigned short bi_flags;
	struct bvec_iter bi_iter;
	void *bi_private;
	struct bio_vec *bi_io_vec;
};

struct kiocb {
	struct file *ki_filp;
	int ki_flags;
};

struct iomap_dio {
	struct kiocb *iocb;
};

struct blkdev_dio {
	struct kiocb *iocb;
	struct bio bio;
};

#pragma clang attribute pop

enum { OP_READ, OP_WRITE, OP_FLUSH, OP_DISCARD, OP_DRIVER = 34, OP_MASK = 0xff };

#define REQ_SYNC (1 << 11)
#define REQ_META (1 << 12)
#define REQ_IDLE (1 << 15)
#define JOURNAL_FLAGS (REQ_SYNC | REQ_META | REQ_IDLE) /* of XFS's log, and of newer jbd2 */
#define BIO_CLONED_FLAG 2
#define IOCB_DIRECT (1 << 17)
#define FS_REQUIRES_DEV 1
#define BDEVFS_MAGIC 0x62646576

/* As /proc/diskstats has it: any odd operation but a discard is a write. */
static __always_inline bool moves_data(__u32 flags)
{
	__u32 op = flags & OP_MASK;

	return op == OP_READ || (op & 1 && op != OP_DISCARD && op < OP_DRIVER);
}

/* Pages of NFS or FUSE are dirtied too, and go to no disk of this machine. */
static __always_inline bool has_disk(__u64 mapping)
{
	struct super_block *filesystem = BPF_CORE_READ((struct address_space *)mapping, host, i_sb);

	return BPF_CORE_READ(filesystem, s_type, fs_flags) & FS_REQUIRES_DEV ||
	       BPF_CORE_READ(filesystem, s_magic) == BDEVFS_MAGIC;
}

struct bio_data {
	__u64 inode, file; /* their addresses, or 0 */
	__u32 kind, is_cached;
};

/* Nothing says what a bio's private pointer is, so it is believed only if all of this holds. */
__noinline int take_direct_file(struct bio_data *data, __u64 address)
{
	struct file *file = (void *)address;
	struct address_space *mapping = BPF_CORE_READ(file, f_mapping);
	struct inode *inode = BPF_CORE_READ(mapping, host);

	if (!data || !inode || BPF_CORE_READ(inode, i_mapping) != mapping)
		return false;
	*data = (struct bio_data){ (__u64)inode, address, DATA_FILE };
	return true;
}

static __always_inline bool take_iocb(struct bio_data *data, struct kiocb *iocb)
{
	return (__s64)iocb < 0 && BPF_CORE_READ(iocb, ki_flags) & IOCB_DIRECT &&
	       take_direct_file(data, (__u64)BPF_CORE_READ(iocb, ki_filp));
}

/*
 * A raw disk's bio lies within the state of its transfer. For the rest, the system call must tell.
 */
static __always_inline bool take_other_direct(struct bio_data *data, __u64 bio)
{
	struct blkdev_dio *raw = (void *)(bio - bpf_core_field_offset(struct blkdev_dio, bio));
	struct file *file = (void *)file_of_current_call();

	if (file && BPF_CORE_READ(file, f_iocb_flags) & IOCB_DIRECT)
		return take_direct_file(data, (__u64)file);
	return take_iocb(data, BPF_CORE_READ(raw, iocb));
}

/* A disk's own cache holds its filesystem's metadata, unless the task is using the raw disk. */
__noinline int take_cached(struct bio_data *data, __u64 mapping)
{
	struct inode *inode = BPF_CORE_READ((struct address_space *)mapping, host);

	if (!data)
		return 0;
	*data = (struct bio_data){ (__u64)inode, .kind = DATA_FILE, .is_cached = true };
	if (BPF_CORE_READ(inode, i_sb, s_magic) != BDEVFS_MAGIC)
		return 0;

	struct file *file = (void *)file_of_current_call();

	if ((__u64)BPF_CORE_READ(file, f_mapping) != mapping)
		data->kind = DATA_METADATA;
	return 0;
}

static __always_inline bool is_journal(__u32 flags)
{
	struct task_struct *task = bpf_get_current_task_btf();

	return (flags & JOURNAL_FLAGS) == JOURNAL_FLAGS ||
	       (task->flags & PF_KTHREAD && same_name(task->comm, "jbd2/", 5));
}

/*
 * In the task that submits it. A direct transfer comes first, as its buffer may be a mapped file.
 */
__noinline int examine_bio(struct bio_data *data, __u64 address, __u64 private, __u32 flags)
{
	struct bio *bio = (void *)address;

	if (!data || (private && take_iocb(data, BPF_CORE_READ((struct iomap_dio *)private, iocb))))
		return 0;

	struct folio *folio = folio_of((__u64)BPF_CORE_READ(bio, bi_io_vec, bv_page));
	__u64 mapping = (__u64)BPF_CORE_READ(folio, mapping), state = page_word((__u64)folio, 0);
	bool is_swap_backed = page_has_flag(state, PG_swapbacked);

	*data = (struct bio_data){ .kind = DATA_OTHER };
	if (is_journal(flags))
		data->kind = DATA_JOURNAL;
	else if (is_swap_backed && (!mapping || page_has_flag(state, PG_swapcache)))
		data->kind = DATA_SWAP;
	else if (!is_swap_backed && mapping && !(mapping & MAPPING_FLAGS))
		take_cached(data, mapping);
	else if (!(flags & REQ_META))
		take_other_direct(data, address);
	if (flags & REQ_META && data->kind != DATA_JOURNAL)
		data->kind = DATA_METADATA;
	return 0;
}
