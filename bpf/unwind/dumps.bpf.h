/*
 * Where an unwind meets a file that is not read yet, this keeps what it takes to go on later: the
 * top of the stack, and the process's mappings. stacks/finish.bpf.c goes on from those.
 */
#pragma once

#include "bpf/unwind/attachments.bpf.h"
#include "bpf/unwind/dump_extent.bpf.h"

/* In one pool. Each is a stack of its own, and a hook can run a million times a second. */
#define DUMPS_BY_HOOKS_MAX 64

struct listing_place {
	__u64 address, attachment;
};

static long list_area(__u32 turn, struct listing_place *place)
{
	struct unwind *unwind = unwind_under_way();
	struct mapping_list *list = unwind ? attachment_at(unwind, place->attachment) : NULL;

	return list && list_next_area(&unwind->search, list, &place->address) ? 0 : 1;
}

/* Returns their key, or 0. They are listed anew when their size changes, and each second. */
static __always_inline __u64 attach_mappings(struct unwind *unwind,
					     const struct stack_control *told)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 key = slot_mix(slot_mix(slot_mix(process_tag(task), BPF_CORE_READ(task, mm, exec_vm)),
				      unwind->code.tag),
			     told->clock);

	if (is_attached(key, false))
		return key;

	struct listing_place place = { .attachment =
					       claim_attachment(unwind, ATTACHED_MAPPINGS,
								sizeof(struct mapping_list)) };
	struct mapping_list *list = attachment_at(unwind, place.attachment);

	if (!list)
		return 0;
	list->count = 0;
	bpf_loop(LISTED_AREAS_MAX, list_area, &place, 0);
	list->head.key = key;
	is_attached(key, true);
	return key;
}

/* A large array on the stack may have pages that were never touched. */
__noinline int copy_stack_page(struct unwind *unwind, __u64 place, __u64 page, __u64 pages)
{
	struct stack_dump *dump = unwind && page < pages ? attachment_at(unwind, place) : NULL;

	if (dump && copy_user(dump->pages[page % DUMP_PAGES_MAX], DUMP_PAGE,
			      dump->address + page * DUMP_PAGE))
		dump->present |= BIT(page % DUMP_PAGES_MAX);
	return 0;
}

/* Those that an inner frame has saved lie below the dump. */
__noinline int fetch_register(struct unwind *unwind, __u32 number)
{
	__u64 bit = BIT(number % DWARF_REGISTERS);

	if (unwind && unwind->at.on_stack & unwind->at.known & bit) {
		unwind->at.registers[number % DWARF_REGISTERS] = read_register(unwind, number);
		unwind->at.on_stack &= ~bit;
	}
	return 0;
}

__noinline int attach_stack(struct unwind *unwind, __u64 key)
{
	if (!unwind)
		return 0;

	__u64 from = first_dump_page(&unwind->at), pages = dump_pages(&unwind->search, &unwind->at);

	if (!pages)
		return 0;

	__u64 place = claim_attachment(unwind, ATTACHED_STACK,
				       offsetof(struct stack_dump, pages) + pages * DUMP_PAGE);
	struct stack_dump *dump = attachment_at(unwind, place);

	if (!dump)
		return 0;
	fetch_register(unwind, DWARF_FP);
	fetch_register(unwind, DWARF_SPARE);
	bpf_probe_read_kernel(&dump->at, sizeof(dump->at), &unwind->at);
	dump->address = from;
	dump->present = 0;
	for (__u64 page = 0; page < DUMP_PAGES_MAX; page++)
		copy_stack_page(unwind, place, page, pages);
	dump->head.key = key;
	unwind->record.dump = place + 1;
	unwind->record.hash = slot_mix(unwind->record.hash, unwind->began_ns);
	return 0;
}

__noinline int take_dump(struct unwind *unwind)
{
	struct attachment_pool *pool = unwind ? pool_of(unwind) : NULL;
	struct stack_control *told = element(&stack_control, 0);

	if (!pool || !told || unwind->record.outcome != UNWIND_NOT_READ || !unwind->at.native ||
	    told->takes_no_dumps || pool->used >= limits.pool_bytes / 4 * 3)
		return 0;
	if (unwind->record.taken_by == TAKEN_BY_HOOK) {
		if (pool->dumps_by_hooks >= DUMPS_BY_HOOKS_MAX)
			return 0;
		add(pool->dumps_by_hooks, 1);
	}

	__u64 key = attach_mappings(unwind, told);

	return key ? attach_stack(unwind, key) : 0;
}
