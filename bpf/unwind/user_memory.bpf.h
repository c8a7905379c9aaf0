/*
 * Reads the current task's memory. NUMA balancing takes away a task's access to its pages, to see
 * who faults on them, and nothing touches the outer frames of a stack again. Such a page is still
 * there, so it is found in the page tables, and read where the kernel has all memory mapped.
 *
 * No lock is needed: a table is not freed while a CPU that may be in it has interrupts off, and at
 * worst some other page of RAM is read.
 */
#pragma once

#include "bpf/unwind/mappings.bpf.h"

#define TABLE_LEVELS_MAX 5

#if defined(__TARGET_ARCH_x86)

#define ENTRY_PRESENT 0x1
#define ENTRY_HUGE 0x80
#define ENTRY_PROTNONE 0x100

#define leads_to_table(entry) (((entry) & (ENTRY_PRESENT | ENTRY_HUGE)) == ENTRY_PRESENT)
#define is_protected(entry) (((entry) & (ENTRY_PRESENT | ENTRY_PROTNONE)) == ENTRY_PROTNONE)
#define address_in_protected(entry) (~(entry)) /* inverted, against L1TF */

#else

#define ENTRY_VALID 0x1
#define ENTRY_TABLE 0x2
/* Linux 6.10 moved the bit that marks it, but it has always had these, and no entry of swap has. */
#define ENTRY_NO_EXECUTE (3ULL << 53)

#define leads_to_table(entry) \
	(((entry) & (ENTRY_VALID | ENTRY_TABLE)) == (ENTRY_VALID | ENTRY_TABLE))
#define is_protected(entry) (((entry) & (ENTRY_VALID | ENTRY_NO_EXECUTE)) == ENTRY_NO_EXECUTE)
#define address_in_protected(entry) (entry)

#endif

/* The kernel's address for a user address whose page is there and protected; else 0. */
__noinline __u64 find_protected(__u64 address)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 table = (__u64)BPF_CORE_READ(task, mm, pgd), entry = 0;
	__u32 bits = limits.page_shift - 3, shift = limits.memory.top_shift;

	if (!limits.memory.direct_map || (__s64)address < 0)
		return 0;
	for (int level = 0; level < TABLE_LEVELS_MAX; level++, shift -= bits) {
		__u64 place = table + (address >> shift & ((1 << bits) - 1)) * sizeof(entry);
		__u64 within = (1ULL << shift) - 1;

		if (bpf_probe_read_kernel(&entry, sizeof(entry), (void *)place))
			return 0;
		if (is_protected(entry))
			return limits.memory.direct_map +
			       (address_in_protected(entry) & limits.memory.physical_mask &
				~within) +
			       (address & within);
		if (shift == limits.page_shift || !leads_to_table(entry))
			return 0;
		table = limits.memory.direct_map + (entry & limits.memory.physical_mask);
	}
	return 0;
}

/* Returns whether it could. What lies across the end of a protected page is not read. */
static __always_inline bool copy_user(void *to, __u32 size, __u64 address)
{
	if (!bpf_probe_read_user(to, size, (void *)address))
		return true;
	if (!limits.memory.direct_map || (address ^ (address + size - 1)) >> limits.page_shift)
		return false;

	__u64 mapped = find_protected(address);

	return mapped && !bpf_probe_read_kernel(to, size, (void *)mapped);
}

/* Whether the current task has code at that address. If so, it is in search->found. */
static __always_inline bool find_mapping(struct mapping_search *search, __u64 address, __u32 native)
{
	search->only_lists = false;
	return find_area(search, address, &search->area) && examine_area(search, native);
}
