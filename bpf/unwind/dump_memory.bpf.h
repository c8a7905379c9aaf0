/* Stands in for user_memory.bpf.h where an unwind goes on from a dump of its stack. */
#pragma once

#include "bpf/unwind/mappings.bpf.h"

MAPPED_ARRAY(unfinished, struct unfinished_unwind);

/* No more than a word is asked for. Code is not in a dump. */
static __always_inline bool copy_user(void *to, __u32 size, __u64 address)
{
	struct unfinished_unwind *given = element(&unfinished, 0);

	if (!given)
		return false;

	__u64 at = address - given->dump.address, present = given->dump.present;

	barrier_var(at);
	return at < sizeof(given->dump.pages) && present >> at / DUMP_PAGE & 1 &&
	       present >> (at + size - 1) / DUMP_PAGE & 1 &&
	       !bpf_probe_read_kernel(to, size, given->dump.pages[0] + at);
}

/* The file may have been read since it was listed, or have left its slot to another. */
__noinline int find_listed(struct mapping_search *search, __u64 address)
{
	struct unfinished_unwind *given = element(&unfinished, 0);
	__u64 low = 0;

	if (!search || !given)
		return false;
	for (__u64 step = LISTED_MAPPINGS_MAX / 2; step; step /= 2) {
		volatile __u64 *place = &search->tree.last;

		*place = low + step;
		if (*place < given->list.count &&
		    given->list.mappings[*place % LISTED_MAPPINGS_MAX].start <= address)
			low = *place;
	}
	search->found = given->list.mappings[low % LISTED_MAPPINGS_MAX];

	struct code_mapping *found = &search->found;
	const struct mapped_file *mapped = element(&mapped_files, found->slot);

	if (address < found->start || address >= found->end || !mapped ||
	    mapped->file_event.tag != found->tag)
		return false;
	found->table.word = mapped->file_event.kind == CODE_JIT ? FILE_READ : mapped->table.word;
	found->stage = stage_of(mapped, found);
	return true;
}

#define find_mapping(search, address, native) find_listed(search, address)
