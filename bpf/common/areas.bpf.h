/* Finds the mapping at a user address in the kernel's own tree, with no lock. */
#pragma once

#include "bpf/common/ktypes.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct maple_tree {
	void *ma_root;
};

struct maple_range_64 {
	unsigned long pivot[15];
	void *slot[16];
};

struct maple_arange_64 {
	unsigned long pivot[9];
	void *slot[10];
};

typedef struct {
	void *vdso;
} mm_context_t;

struct mm_struct {
	struct maple_tree mm_mt;
	void *pgd;
	unsigned long start_code, end_code, start_stack, exec_vm;
	mm_context_t context;
};

struct vm_area_struct {
	unsigned long vm_start, vm_end, vm_flags, vm_pgoff;
	struct mm_struct *vm_mm;
	struct file *vm_file;
};

#pragma clang attribute pop

#define TREE_DEPTH_MAX 10

/* A pointer to a node has its type in bits 3 to 6. */
enum { MAPLE_LEAF = 1, MAPLE_RANGE, MAPLE_ARANGE };
#define MAPLE_NODE_WORDS 32

/* Room for one search, as a program's stack is small. */
struct tree_search {
	__u64 node[MAPLE_NODE_WORDS];
	__u64 last; /* address of the mapping, or the gap, that was found */
};

/* The entry of a node that leads to the address. A pivot of 0 marks the last one in use. */
__noinline __u64 entry_for(struct tree_search *search, __u64 node, __u64 address)
{
	bool gaps = (node >> 3 & 15) == MAPLE_ARANGE;
	__u64 first = gaps ? bpf_core_field_offset(struct maple_arange_64, slot) / 8
			   : bpf_core_field_offset(struct maple_range_64, slot) / 8;
	__u64 place = 0;

	if (!search ||
	    bpf_probe_read_kernel(search->node, sizeof(search->node), (char *)(node & ~255ULL)))
		return 0;
	/* The pivots lie between the word for the parent and the first entry. */
	while (place < 15 && place + 1 < first && search->node[place + 1] < address &&
	       search->node[place + 1])
		place++;
	if (place < 15 && place + 1 < first && search->node[place + 1])
		search->last = search->node[place + 1];
	return search->node[(first + place) % MAPLE_NODE_WORDS];
}

/* Another thread may be changing the tree, so the caller must check what it gets. */
static __always_inline struct vm_area_struct *search_tree(struct tree_search *search,
							  struct mm_struct *mm, __u64 address)
{
	__u64 entry = (__u64)BPF_CORE_READ(mm, mm_mt.ma_root);
	bool leaf = false;

	search->last = ~0ULL;
	for (int depth = 0; depth < TREE_DEPTH_MAX && entry && !leaf; depth++) {
		leaf = (entry >> 3 & 15) == MAPLE_LEAF;
		entry = entry_for(search, entry, address);
	}
	return (void *)entry;
}
