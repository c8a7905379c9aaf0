/*
 * Takes the stack of whoever first touches a page, for one page in each block of the machine's
 * memory, and forgets it when the page is freed. Which page that is follows from its address, so
 * the hooks pass over all others with no look-up.
 */
#include "bpf/unwind/stages.bpf.h"
#include "bpf/common/cache.bpf.h"
#include "bpf/common/filter.bpf.h"
#include "bpf/common/pages.bpf.h"
#include "bpf/memory/held_pages.h"

#define GFP_MOVABLE 0x8
#define GFP_WRITE 0x1000
#define GFP_NORETRY 0x10000
#define GFP_NOMEMALLOC 0x80000
#define GFP_THISNODE 0x200000

const volatile __u32 page_sets;
const volatile __s32 command_pid;
const volatile __u64 seed;

MAPPED_ARRAY(page_tags, struct slot_set);
MAPPED_ARRAY(held_pages, struct held_page);
MAPPED_ARRAY(movers, struct cache_head); /* threads that are migrating pages; used_ns is 0 after */

/* The pages that the stack which is being taken is for: those sampled of one folio. */
struct page_range {
	__u64 folio, end; /* addresses of struct page */
	__u64 stack;
};

/* By the thread, as it can be preempted during its unwind. */
struct taken_folio {
	struct cache_head head;
	struct page_range range;
};

MAPPED_ARRAY(taken_folios, struct taken_folio);

__u32 command_has_ended; /* the run ends with it, so what it held then is not given back */

#define PAGE_STRUCT_SIZE ((__u64)bpf_core_type_size(struct page))
#define BLOCK_PAGES (1ULL << (HELD_SAMPLE_SHIFT - constants.page_shift))

/* The sampled page of the block that is `later` blocks after the one of `page`. */
static __always_inline __u64 sampled_page(__u64 page, __u64 later)
{
	__u64 index = page / PAGE_STRUCT_SIZE, block = index / BLOCK_PAGES + later;
	__u64 within = slot_mix(slot_mix(seed, block), 0) >> 40 & (BLOCK_PAGES - 1);

	return page + (block * BLOCK_PAGES + within - index) * PAGE_STRUCT_SIZE;
}

static __always_inline struct page_range range_of(__u64 page, __u32 order)
{
	return (struct page_range){ page, page + (PAGE_STRUCT_SIZE << order % 32) };
}

static __always_inline bool has_sample(const struct page_range *range)
{
	__u64 first = sampled_page(range->folio, 0);

	return range->end - range->folio > BLOCK_PAGES * PAGE_STRUCT_SIZE ||
	       (first >= range->folio && first < range->end);
}

#define visit_samples(range, visit)                                                           \
	bpf_loop(((range)->end - (range)->folio) / PAGE_STRUCT_SIZE / BLOCK_PAGES + 1, visit, \
		 range, 0)

static __always_inline int slot_of_page(__u64 page, bool claim)
{
	return slot_or_spill(&page_tags, 0, page_sets, page, claim);
}

__noinline int hold_page(__u64 page, const struct page_range *range)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct held_page *held = element(&held_pages, slot_of_page(page, true));
	struct scope scope;

	if (!range || !scope_enter(&scope))
		return 0;
	if (held) {
		copy_comm(held->comm, task);
		held->pid = viewer_pid(scope.control, task);
		held->tid = viewer_tid(scope.control, task);
		held->stack = range->stack;
		held->address = range->folio;
		(void)__sync_lock_test_and_set(&held->state, PAGE_UNEXAMINED);
	} else {
		add(scope.counts->full[FULL_MEMORY], 1);
	}
	scope_leave(&scope);
	return 0;
}

static long hold_sample(__u32 block, struct page_range *range)
{
	__u64 page = sampled_page(range->folio, block);

	if (page >= range->folio && page < range->end)
		hold_page(page, range);
	return 0;
}

__noinline int hold_folio(__u64 stack)
{
	const struct taken_folio *taken =
		cache_find(&taken_folios, THREAD_SETS, bpf_get_current_task());

	if (!taken)
		return 0;

	struct page_range range = { taken->range.folio, taken->range.end, stack };

	return visit_samples(&range, hold_sample) < 0;
}

static __always_inline void stack_taken(const struct unwind *unwind)
{
	hold_folio(unwind ? unwind->record.hash : ~0ULL);
}

/*
 * Only a process's own memory and the page cache are movable. Most of the cache can be told here,
 * which spares its stacks, and so can the copies that NUMA balancing makes.
 */
static __always_inline bool may_be_own_memory(__u64 flags, __u32 order)
{
	return flags & GFP_MOVABLE && !(flags & GFP_WRITE) &&
	       (flags & (GFP_NORETRY | GFP_NOMEMALLOC)) != GFP_NORETRY &&
	       (order ||
		(flags & (GFP_THISNODE | GFP_NOMEMALLOC)) != (GFP_THISNODE | GFP_NOMEMALLOC));
}

/* Returns whether its stack is wanted. */
__noinline int begin_folio(__u64 page, __u32 order)
{
	if (bpf_get_current_task_btf()->flags & PF_KTHREAD || command_has_ended ||
	    !passes_filters())
		return false;

	struct taken_folio *taken = cache_take(&taken_folios, THREAD_SETS, bpf_get_current_task(),
					       bpf_ktime_get_ns(), sizeof(*taken));

	if (taken)
		taken->range = range_of(page, order);
	return !!taken;
}

static __always_inline void take_allocation(__u64 *ctx, void *stages)
{
	struct page_range range = range_of(ctx[0], ctx[1]);
	struct scope scope;

	if (!ctx[0] || !may_be_own_memory(ctx[2], ctx[1]) || !has_sample(&range) ||
	    !begin_folio(ctx[0], ctx[1]) || !scope_enter(&scope))
		return;

	/* The kernel's frames would be the same for all. */
	struct stack_request request = {
		.count = 1, .uses = 1 << USE_BY_ID, .taken_by = TAKEN_BY_HOOK, .bank = scope.bank
	};

	if (set_is_gathered(&scope))
		take_stack(ctx, stages, scope.control, &request);
	else
		scope_leave(&scope);
}

TAKER("raw_tp/mm_page_alloc", take_page, take_allocation(ctx, stages))

static __always_inline void forget(struct held_page *held, __u32 slot)
{
	held->state = PAGE_TAKING;
	slot_release(&page_tags, slot);
}

/* It has no mapping yet just after it is taken, and never if a driver has it. */
static __always_inline void examine(struct held_page *held, __u32 slot)
{
	struct folio *folio = (void *)held->address;
	__u64 mapping = (__u64)BPF_CORE_READ(folio, mapping);
	bool is_own = (mapping & MAPPING_FLAGS) == MAPPING_IS_ANONYMOUS ||
		      page_has_flag(page_word((__u64)folio, 0), PG_swapbacked);

	if (mapping &&
	    __sync_val_compare_and_swap(&held->state, PAGE_UNEXAMINED,
					is_own ? PAGE_HELD : PAGE_TAKING) == PAGE_UNEXAMINED &&
	    !is_own)
		slot_release(&page_tags, slot);
}

/* khugepaged copies pages too. Reclaim does not, and what goes to swap is no longer held. */
__noinline int is_moving_pages(void)
{
	const struct cache_head *mover = cache_find(&movers, THREAD_SETS, bpf_get_current_task());

	return (mover && mover->used_ns) ||
	       same_name(bpf_get_current_task_btf()->comm, "khugepaged", sizeof("khugepaged"));
}

static __always_inline bool is_end_of_command(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct control *shared = element(&control, 0);

	return command_pid && shared && task->flags & PF_EXITING &&
	       viewer_pid(shared, task) == command_pid &&
	       !BPF_CORE_READ(task, signal, live.counter);
}

/* The tracepoint comes while the folio still has its mapping. */
__noinline int free_page(__u64 page, __u64 first)
{
	int slot = slot_of_page(page, false);
	struct held_page *held = element(&held_pages, slot);
	struct slot_set *set = element(&page_tags, (__u32)slot / SLOT_WAYS);
	struct folio *folio = (void *)first;

	if (!held || !set)
		return 0;
	if (command_has_ended || is_end_of_command()) {
		command_has_ended = true;
		examine(held, slot);
	} else if ((__u64)BPF_CORE_READ(folio, mapping) & MAPPING_IS_ANONYMOUS &&
		   is_moving_pages()) {
		/* An anonymous page's index is its place in the process. No address is this tag. */
		held->address = (BPF_CORE_READ(folio, index) + (page - first) / PAGE_STRUCT_SIZE)
				<< constants.page_shift;
		set->tag[(__u32)slot % SLOT_WAYS] = 1;
		(void)__sync_lock_test_and_set(&held->state, PAGE_MOVED);
	} else {
		forget(held, slot);
	}
	return 0;
}

static long free_sample(__u32 block, struct page_range *range)
{
	__u64 page = sampled_page(range->folio, block);

	if (page >= range->folio && page < range->end)
		free_page(page, range->folio);
	return 0;
}

HOOK("raw_tp/mm_page_free", note_free)
{
	struct page_range range = range_of(ctx[0], ctx[1]);

	if (has_sample(&range))
		visit_samples(&range, free_sample);
}

HOOK("raw_tp/set_migration_pte", note_migration)
{
	cache_take(&movers, THREAD_SETS, bpf_get_current_task(), bpf_ktime_get_ns(),
		   sizeof(struct cache_head));
}

HOOK("raw_tp/mm_migrate_pages", note_migration_end)
{
	struct cache_head *mover = cache_find(&movers, THREAD_SETS, bpf_get_current_task());

	if (mover)
		mover->used_ns = 0;
}

static long examine_slot(__u32 place, __u32 *first)
{
	struct held_page *held = element(&held_pages, *first + place);

	if (held && held->state == PAGE_UNEXAMINED && !command_has_ended)
		examine(held, *first + place);
	return !held;
}

/* Run by the collector before it counts the pages, for the slots from its argument on. */
SEC("raw_tp") int examine_pages(__u64 *ctx)
{
	__u32 first = ctx[0];

	bpf_loop(HELD_SLOTS_AT_ONCE, examine_slot, &first, 0);
	return 0;
}
