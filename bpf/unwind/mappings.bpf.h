/*
 * From a user address to a file and an offset in it, as they are at this moment.
 *
 * The kernel's own tree of mappings is read, with no lock. So nothing is kept for any process, and
 * nothing goes stale at a fork, an exec or a dlclose. Another thread may be changing the tree, so
 * what is found is checked before it is believed.
 */
#pragma once

#include "bpf/common/areas.bpf.h"
#include "bpf/common/identity.bpf.h"
#include "bpf/common/paths.bpf.h"
#include "bpf/common/slots.bpf.h"
#include "bpf/unwind/stacks.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

/* Before Linux 6.11 the time is one member, and before 6.7 it has its plain name. */
struct inode___6_7 {
	struct timespec64 __i_mtime;
};

struct inode___6_1 {
	struct timespec64 i_mtime;
};

#pragma clang attribute pop

#define BTRFS_MAGIC 0x9123683e
#define BCACHEFS_MAGIC 0xca451a4e
#define VM_EXEC 4
#define VM_SHARED 8
#define VM_HUGETLB 0x400000

/*
 * What follows says "the current task". An object can name another, which the verifier cannot see.
 */
#ifndef searched_task
#define searched_task() bpf_get_current_task_btf()
#endif

const volatile struct stack_limits limits;

MAPPED_ARRAY(stack_control, struct stack_control);
MAPPED_ARRAY(file_tags, struct slot_set);
MAPPED_ARRAY(mapped_files, struct mapped_file);

/* One of the current task's mappings, of any kind. */
struct memory_area {
	__u64 start, end, flags;
	__u64 file; /* 0 unless a loader could have mapped it from one */
	__u64 bias;
};

/* Room for one search, as a program's stack is small. */
struct mapping_search {
	struct tree_search tree;
	struct memory_area area, before, after;
	__u64 kind;
	__u64 inode, size, modified_seconds, modified_ns;
	__u64 only_lists; /* the file is not needed yet */
	struct code_mapping found;
};

/* Returns whether the current task has anything mapped at that address. */
__noinline int find_area(struct mapping_search *search, __u64 address, struct memory_area *area)
{
	struct task_struct *task = searched_task();
	struct mm_struct *mm = BPF_CORE_READ(task, mm);

	if (!search || !area)
		return false;

	struct vm_area_struct *found = search_tree(&search->tree, mm, address);

	area->file = area->flags = 0;
	if (!found || BPF_CORE_READ(found, vm_mm) != mm)
		return false;
	area->start = BPF_CORE_READ(found, vm_start);
	area->end = BPF_CORE_READ(found, vm_end);
	if (address < area->start || address >= area->end)
		return false;
	area->flags = BPF_CORE_READ(found, vm_flags);
	area->bias = area->start - (BPF_CORE_READ(found, vm_pgoff) << limits.page_shift);
	/*
	 * No loader maps a program shared. A JIT does, to write its code through a second mapping.
	 */
	if (!(area->flags & VM_SHARED))
		area->file = (__u64)BPF_CORE_READ(found, vm_file);
	return true;
}

/*
 * A program can copy its code to huge pages at the same addresses. What is left of its file on both
 * sides of them tells whose code it is; in the main program's text, one side is enough.
 */
__noinline int find_origin(struct mapping_search *search)
{
	struct task_struct *task = searched_task();
	struct mm_struct *mm = BPF_CORE_READ(task, mm);

	if (!search)
		return 0;

	struct memory_area *area = &search->area, *before = &search->before,
			   *after = &search->after;

	find_area(search, area->start - 1, before);
	find_area(search, area->end, after);

	const struct memory_area *side = before->file && before->flags & VM_EXEC ? before : after;
	bool is_within = before->file == after->file && after->bias <= before->start;
	bool is_main = area->start < BPF_CORE_READ(mm, end_code) &&
		       area->end > BPF_CORE_READ(mm, start_code);

	if (side->file && !(side->flags & VM_HUGETLB) &&
	    (side->flags & VM_EXEC ? is_within || is_main
				   : is_within && before->bias == after->bias)) {
		area->file = side->file;
		area->bias = side->bias;
	}
	return 0;
}

/* A file that is rebuilt in place is another file, so its size and time are part of its tag. */
static __always_inline __u64 identify_file(struct mapping_search *search, struct file *file)
{
	struct inode *inode = BPF_CORE_READ(file, f_inode);
	struct inode___6_7 *middle = (void *)inode;
	struct inode___6_1 *old = (void *)inode;

	search->inode = BPF_CORE_READ(inode, i_ino);
	search->size = BPF_CORE_READ(inode, i_size);
	if (bpf_core_field_exists(inode->i_mtime_sec)) {
		search->modified_seconds = BPF_CORE_READ(inode, i_mtime_sec);
		/* From Linux 6.13 the top bit may be a flag. */
		search->modified_ns = BPF_CORE_READ(inode, i_mtime_nsec) & 0x7fffffff;
	} else if (bpf_core_field_exists(middle->__i_mtime)) {
		search->modified_seconds = BPF_CORE_READ(middle, __i_mtime.tv_sec);
		search->modified_ns = BPF_CORE_READ(middle, __i_mtime.tv_nsec);
	} else {
		search->modified_seconds = BPF_CORE_READ(old, i_mtime.tv_sec);
		search->modified_ns = BPF_CORE_READ(old, i_mtime.tv_nsec);
	}

	__u64 tag = slot_mix(BPF_CORE_READ(inode, i_sb, s_dev) + 1, search->inode);
	__u32 magic = BPF_CORE_READ(inode, i_sb, s_magic);

	/* Subvolumes repeat inode numbers under one device, so the address must tell. */
	if (magic == BTRFS_MAGIC || magic == BCACHEFS_MAGIC)
		tag = slot_mix(tag, (__u64)inode);
	tag = slot_mix(slot_mix(tag, BPF_CORE_READ(inode, i_generation)), search->size);
	return slot_mix(slot_mix(tag, search->modified_seconds), search->modified_ns);
}

static __always_inline __u64 root_of(const struct path_climb *climb)
{
	return slot_mix(climb->root_mount, climb->root_dentry);
}

__noinline int note_lineage(struct file_event *file_event)
{
	struct task_struct *task = searched_task();
	struct task_struct *process = BPF_CORE_READ(task, group_leader);

	for (int i = 0; file_event && i < EVENT_LINEAGE_MAX; i++) {
		struct pid *pid = BPF_CORE_READ(process, thread_pid);

		file_event->lineage[i].born_ns = BPF_CORE_READ(process, start_boottime);
		file_event->lineage[i].inner_pid = number_at(pid, BPF_CORE_READ(pid, level)).nr;
		/* An orphan's new parent has run another number of programs, or is the first. */
		process = BPF_CORE_READ(process, flags) & PF_FORKNOEXEC
				  ? BPF_CORE_READ(process, real_parent, group_leader)
				  : NULL;
		if (BPF_CORE_READ(process, self_exec_id) != BPF_CORE_READ(task, self_exec_id))
			process = NULL;
	}
	return 0;
}

/* Tells the collector of a file that it has not read, and how to find it. */
__noinline int report_file(struct mapping_search *search, struct mapped_file *mapped)
{
	struct task_struct *task = searched_task();
	struct stack_control *told = element(&stack_control, 0);
	struct control *shared = element(&control, 0);

	if (!search || !mapped || !told || !shared ||
	    __sync_val_compare_and_swap(&mapped->table.word, search->found.table.word,
					FILE_REPORTING) != search->found.table.word)
		return 0;

	struct file_event *file_event = &mapped->file_event;
	struct path_climb climb = climb_from_root(task);
	struct file *file = (void *)search->area.file;

	file_event->tag = search->found.tag;
	file_event->start = search->found.start;
	file_event->end = search->found.end;
	file_event->inode = search->inode;
	file_event->size = search->size;
	file_event->modified_seconds = search->modified_seconds;
	file_event->modified_ns = search->modified_ns;
	file_event->root = root_of(&climb);
	note_lineage(file_event);
	file_event->pid = other_pid(shared, task);
	file_event->tid = other_tid(shared, task);
	file_event->ppid = other_pid(shared, FOLLOW(task, real_parent));
	file_event->uid = uid_of(task);
	file_event->kind = search->kind;
	file_event->path.length = file_event->path.inner_length = 0;
	if (search->kind == CODE_FILE)
		read_path(&climb, &file_event->path, file);
	add_ordered(&mapped->table.word,
		    (search->only_lists ? FILE_LISTED : FILE_SEEN) - FILE_REPORTING);
	add_ordered(&told->file_events, 1);
	return 0;
}

static __always_inline __u32 stage_of(const struct mapped_file *mapped,
				      const struct code_mapping *code)
{
	__u32 stage = *(const volatile __u32 *)&mapped->interpreter.stage;

	return code->bias + mapped->interpreter.loop_offset - code->start < code->end - code->start
		       ? stage
		       : 0;
}

/* Finds the slot of the search's file, which is taken for it if it is new. */
static __always_inline void meet_file(struct mapping_search *search, __u64 tag)
{
	struct stack_control *told = element(&stack_control, 0);

	search->found.tag = tag;
	search->found.slot = slot_of(&file_tags, 0, FILE_SETS, tag | 1, true);

	struct mapped_file *mapped = element(&mapped_files, search->found.slot);

	search->found.table.word = FILE_NO_ROOM;
	search->found.stage = 0;
	if (!mapped || !told)
		return;
	if (mapped->used != told->clock)
		mapped->used = told->clock;
	search->found.table.word = *(volatile __u64 *)&mapped->table.word;
	search->found.stage = stage_of(mapped, &search->found);
	if (search->found.table.word == FILE_UNSEEN ||
	    (search->found.table.word == FILE_LISTED && !search->only_lists))
		report_file(search, mapped);
	/* A JIT's code has no table to wait for. */
	if (search->kind == CODE_JIT)
		search->found.table.word = FILE_READ;
}

/* It differs for each program that a process runs. */
static __always_inline __u64 process_tag(struct task_struct *task)
{
	return slot_mix(slot_mix(BPF_CORE_READ(task, group_leader, start_boottime),
				 BPF_CORE_READ(task, tgid)),
			BPF_CORE_READ(task, self_exec_id));
}

/* Makes search->found of search->area. */
__noinline int describe_code(struct mapping_search *search, __u32 native)
{
	struct task_struct *task = searched_task();

	if (!search)
		return 0;

	struct code_mapping *found = &search->found;
	__u64 tag;

	found->start = search->area.start;
	found->end = search->area.end;
	search->size = 0;
	if (search->area.file) {
		search->kind = CODE_FILE;
		found->bias = search->area.bias;
		tag = identify_file(search, (void *)search->area.file);
	} else if (native && found->start == (__u64)BPF_CORE_READ(task, mm, context.vdso)) {
		search->kind = CODE_VDSO;
		found->bias = found->start;
		tag = slot_mix(1, CODE_VDSO);
	} else {
		search->kind = CODE_JIT;
		found->bias = 0;
		tag = process_tag(task);
	}
	meet_file(search, tag);
	return 0;
}

/* For a search that has found an area. Returns whether that is code, which is then `found`. */
static __always_inline bool examine_area(struct mapping_search *search, __u32 native)
{
	if (!(search->area.flags & VM_EXEC))
		return false;
	if (!search->area.file || search->area.flags & VM_HUGETLB)
		find_origin(search);
	describe_code(search, native);
	return true;
}
