/* What a dump is to have: which pages of the stack, and which mappings. */
#pragma once

#include "bpf/unwind/mappings.bpf.h"

#define LISTED_AREAS_MAX 2048 /* mappings of any kind, and gaps */
#define RED_ZONE 128

/* Lists what is at `address` if that is code, and moves past it. Returns whether to go on. */
static __always_inline bool list_next_area(struct mapping_search *search, struct mapping_list *list,
					   __u64 *address)
{
	bool found = find_area(search, *address, &search->area);
	__u64 next = found ? search->area.end : search->tree.last + 1;

	search->only_lists = true;
	if (found && examine_area(search, true))
		list->mappings[list->count++ % LISTED_MAPPINGS_MAX] = search->found;
	if (next <= *address || list->count >= LISTED_MAPPINGS_MAX)
		return false;
	*address = next;
	return true;
}

static __always_inline __u64 first_dump_page(const struct unwind_position *at)
{
	return (at->registers[DWARF_SP] - RED_ZONE) & -DUMP_PAGE;
}

/* 0 if nothing is mapped there. */
static __always_inline __u64 dump_pages(struct mapping_search *search,
					const struct unwind_position *at)
{
	struct memory_area *stack = &search->area;
	__u64 sp = at->registers[DWARF_SP];

	if (!find_area(search, sp, stack))
		return 0;

	/* Above the first frame are only the arguments and the environment. */
	__u64 last = at->first_sp - sp < stack->end - sp ? at->first_sp : stack->end - 1;
	__u64 pages = (last - first_dump_page(at)) / DUMP_PAGE + 1;

	return pages < DUMP_PAGES_MAX ? pages : DUMP_PAGES_MAX;
}
