#include "collect/bpf/banks.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <unistd.h>

#include "base/clock.h"

#include "samples.skel.h"

/*
 * A program runs for microseconds, unless it is preempted: by a hypervisor, or from Linux 7.0 and
 * on PREEMPT_RT by any task, which a real-time one can keep up for ever.
 */
#define FLIP_PATIENCE_NS NS_PER_SEC
#define SPINS_BEFORE_SLEEP 10000
#define START_AHEAD_NS 1000

/* Returns how many are still in flight at the deadline. */
static uint64_t await_programs(const __u64 *in_flight, uint64_t deadline)
{
	uint64_t running;

	for (int spins = 0; (running = __atomic_load_n(in_flight, __ATOMIC_SEQ_CST)); spins++) {
		if (spins < SPINS_BEFORE_SLEEP)
			continue;
		if (clock_now() >= deadline)
			break;
		usleep(20);
	}
	return running;
}

void banks_await(struct kernel *kernel, unsigned bank)
{
	uint64_t deadline = clock_now() + FLIP_PATIENCE_NS, stuck = 0;

	for (int cpu = 0; cpu < kernel->machine.cpu_limit; cpu++)
		stuck += await_programs(&kernel->states[cpu].in_flight[bank], deadline);
	kernel->unread += stuck;
	if (stuck)
		kernel->notice = text_sentence(
			"a task was kept from its CPU for over a second in the middle of being "
			"counted, so that count may be lost or come in a later frame");
}

/*
 * Sets the next bank's start, and returns it once it has come. A program that reads a later time
 * must see it, so as to count nothing past the end of its own bank. So it is set a moment ahead.
 */
static uint64_t announce_start(__u64 *start_ns)
{
	uint64_t start = 0;

	for (uint64_t ahead = START_AHEAD_NS; clock_now() >= start; ahead *= 2) {
		start = clock_now() + ahead;
		__atomic_store_n(start_ns, start, __ATOMIC_SEQ_CST);
	}
	while (clock_now() < start)
		continue;
	return start;
}

/*
 * A program counts itself into a bank and then checks the epoch again, so none can slip in behind
 * the wait.
 */
uint64_t banks_flip(struct kernel *kernel)
{
	struct control *control = kernel->control;
	unsigned ending = kernel_bank(kernel);
	uint64_t now = announce_start(&control->bank[!ending].start_ns);

	__atomic_fetch_add(&control->epoch, 1, __ATOMIC_SEQ_CST);
	banks_await(kernel, ending);
	return now;
}

void banks_clear(struct kernel *kernel, unsigned bank)
{
	struct control *control = kernel->control;

	for (int cpu = 0; cpu < kernel->machine.cpu_limit; cpu++) {
		struct cpu_bank *counts = kernel_counts(kernel, cpu, bank);

		/* The grid is most of a bank, and most CPUs have raised nothing. */
		memset(counts, 0,
		       counts->grid_total ? sizeof(*counts) : offsetof(struct cpu_bank, grid));
	}
	control->task_rows[bank] = control->short_lived_rows[bank] = control->isolated_hits[bank] =
		0;
}

void banks_size(struct banked_map map, uint32_t entries, uint32_t value_size)
{
	for (size_t bank = 0; bank < COUNT_OF(map.bank); bank++) {
		bpf_map__set_max_entries(map.bank[bank], entries);
		bpf_map__set_value_size(map.bank[bank], value_size);
	}
}

void banks_drain(struct kernel *kernel, struct banked_map map, unsigned bank, entry_visitor *visit,
		 void *context)
{
	enum { BATCH = 128 };
	size_t key_size = bpf_map__key_size(map.bank[bank]);
	size_t value_size = bpf_map__value_size(map.bank[bank]);
	char *keys = xcalloc(BATCH, key_size), *values = xcalloc(BATCH, value_size);
	int fd = bpf_map__fd(map.bank[bank]), result = 0;
	uint32_t position = 0;

	/* ENOENT marks the end, and may come with entries. */
	while (!result) {
		uint32_t count = BATCH;

		result = bpf_map_lookup_and_delete_batch(fd, &position, &position, keys, values,
							 &count, NULL);
		for (uint32_t i = 0; (!result || result == -ENOENT) && i < count; i++)
			visit(context, keys + i * key_size, values + i * value_size);
	}
	if (result != -ENOENT) {
		kernel->unread++;
		kernel->notice = text_sentence(
			"the table of %s could not be read (%s), so this frame lacks rows, and a "
			"later one may have them",
			map.name, strerror(-result));
	}
	free(keys);
	free(values);
}

void banks_drain_threads(struct kernel *kernel, unsigned bank, entry_visitor *visit, void *context)
{
	size_t size = bpf_map__value_size(kernel->samples->maps.cache_slots);
	size_t count = kernel->constants.cache_slots;

	for (size_t i = bank * count; i < (bank + 1) * count; i++) {
		struct cache_slot *cache_slot =
			(struct cache_slot *)(kernel->cache_slots + i * size);

		if (!cache_slot->tag)
			continue;

		struct task_key key = cache_slot_key(cache_slot);

		if (cache_slot->tag != CACHE_SLOT_VACATED)
			visit(context, &key, cache_slot->row);
		memset(cache_slot, 0, size);
	}
	banks_drain(kernel, BANKED_MAP(kernel->samples, tasks), bank, visit, context);
}

void banks_take_hist(struct hist *hist, struct arena *arena, struct raw_hist *first,
		     unsigned shards, size_t stride)
{
	uint64_t counts[HIST_BUCKETS] = { 0 };

	for (unsigned shard = 0; shard < shards; shard++) {
		struct raw_hist *raw = (struct raw_hist *)((char *)first + shard * stride);

		if (!raw->count)
			continue;
		for (int i = 0; i < HIST_BUCKETS; i++)
			counts[i] += raw->bucket[i];
		hist->sum += raw->sum;
		hist->max = MAX(hist->max, raw->max);
		memset(raw, 0, sizeof(*raw));
	}
	hist_fill(hist, arena, counts, HIST_BUCKETS);
}
