/* The instrument that follows sampled pages, and weighs the stacks that first touched them. */
#include <errno.h>
#include <sys/sysinfo.h>

#include "base/clock.h"
#include "collect/bpf/features.h"
#include "collect/memory/moved_pages.h"
#include "collect/stacks/takers.h"

#include "held_pages.skel.h"

#define SAMPLE_BYTES (UINT64_C(1) << HELD_SAMPLE_SHIFT)
#define SLOTS_MAX (1 << 21)

struct page_following {
	struct taker taker; /* first, as the loader is given that */
	struct held_pages_bpf *skeleton;
	struct profiler *profiler;
	uint32_t slots;
	__u64 *tags; /* these two are the programs' own memory */
	struct held_page *pages;
	struct moved_pages moved;
};

static const struct object_hook needed[] = { { "mm_page_alloc" }, { "mm_page_free" }, { 0 } };

static void check(void *self, struct collection *collection)
{
	struct kernel *kernel = &collection->kernel;

	features_require_hooks(kernel, FEATURE_MEMORY_STACKS, needed, "stacks and pages");
	kernel->migrates_pages = loader_has_tracepoint(&kernel->loader, "set_migration_pte");
}

static bool wanted(const struct settings *settings)
{
	return settings_gather_stacks(settings, STACKS_OF_MEMORY);
}

/* There is room for all of the machine's memory, and as much again, as sets do not fill evenly. */
static uint32_t slots_for_machine(void)
{
	struct sysinfo machine = { 0 };

	sysinfo(&machine);
	return (uint32_t)MIN(
		ROUND_UP(2 * (uint64_t)machine.totalram * machine.mem_unit / SAMPLE_BYTES + 1,
			 HELD_SLOTS_AT_ONCE),
		SLOTS_MAX);
}

static int load(struct taker *taker, struct collection *collection)
{
	struct page_following *following = (struct page_following *)taker;
	struct held_pages_bpf *skeleton =
		OBJECT_OPEN(taker->object, &collection->kernel, held_pages);

	if (!skeleton)
		return errno;
	following->skeleton = skeleton;
	following->profiler = collection->profiler;
	following->slots = slots_for_machine();
	skeleton->rodata->page_sets = following->slots / SLOT_WAYS;
	skeleton->rodata->command_pid = collection->setup.command_pid;
	skeleton->rodata->seed = clock_now();
	if (!collection->kernel.migrates_pages)
		loader_drop(PROGRAMS(skeleton->progs.note_migration,
				     skeleton->progs.note_migration_end));
	return taker_start(
		taker, collection, STACKS_OF_MEMORY, &skeleton->rodata->limits,
		OBJECT_MAPS({ skeleton->maps.page_tags, following->slots / SLOT_WAYS,
			      &following->tags },
			    { skeleton->maps.held_pages, following->slots, &following->pages },
			    { skeleton->maps.movers, THREAD_SETS * CACHE_WAYS },
			    { skeleton->maps.taken_folios, THREAD_SETS * CACHE_WAYS }));
}

static bool open_following(void *self, struct collection *collection, struct error *error)
{
	return features_explain(&collection->kernel, FEATURE_MEMORY_STACKS, 0,
				"there are no stacks of memory here", error) &&
	       taker_open(self, collection, load, error);
}

/* A page that counts in a frame was taken before the flip, so its stack is known by then. */
static void arm(void *self, struct collection *collection)
{
	const struct page_following *following = self;

	for (uint32_t first = 0; first < following->slots; first += HELD_SLOTS_AT_ONCE)
		loader_run(following->skeleton->progs.examine_pages, first, 0);
}

static void weigh(struct kept_stacks *stacks, const struct held_page *page)
{
	struct thread thread = { page->pid > 0 ? page->pid : NONE,
				 page->tid > 0 ? page->tid : NONE };

	memcpy(thread.comm, page->comm, COMM_SIZE - 1);
	kept_stacks_weigh(stacks, STACKS_OF_MEMORY, &thread, page->stack, SAMPLE_BYTES);
}

static void take_pages(struct page_following *following, struct reading *reading)
{
	struct kept_stacks *stacks = &following->profiler->of_pages;

	for (uint32_t slot = 0; slot < following->slots; slot++) {
		struct held_page *page = &following->pages[slot];

		if (!following->tags[slot])
			continue;

		uint64_t state = __atomic_load_n(&page->state, __ATOMIC_SEQ_CST);

		if (state == PAGE_HELD)
			weigh(stacks, page);
		kept_stacks_hold(stacks, page->stack);
		if (state != PAGE_MOVED)
			continue;
		if (!moved_pages_add(&following->moved, page)) {
			reading->frame->loss.full[TABLE_MEMORY]++;
			reading->frame->loss.table_full++;
		}
		page->state = PAGE_TAKING;
		__atomic_store_n(&following->tags[slot], 0, __ATOMIC_SEQ_CST);
	}
}

static void read_bank(void *self, struct reading *reading)
{
	struct page_following *following = self;
	struct kept_stacks *stacks = &following->profiler->of_pages;

	take_pages(following, reading);
	if (!following->skeleton->bss->command_has_ended)
		moved_pages_refresh(&following->moved);
	list_each(page, &following->moved.pages) {
		weigh(stacks, page);
		kept_stacks_hold(stacks, page->stack);
	}
	/* Each sample stands for SAMPLE_BYTES, so its variance is at most the square of that. */
	list_each(row, &stacks->weighed.frame.stacks.of[STACKS_OF_MEMORY].rows)
		row->weight.excess = row->weight.count / 1024 * (SAMPLE_BYTES / 1024);
	kept_stacks_move(stacks, &following->profiler->frame, 1);
	kept_stacks_sweep(stacks);
}

static void close_following(void *self)
{
	struct page_following *following = self;

	taker_close(&following->taker);
	moved_pages_free(&following->moved);
}

const struct instrument held_pages_instrument = {
	.size = sizeof(struct page_following),
	.check = check,
	.wanted = wanted,
	.open = open_following,
	.arm = arm,
	.read = read_bank,
	.close = close_following,
};
