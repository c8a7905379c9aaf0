#include "model/ipis.h"

#include <strings.h>

#include "base/text.h"
#include "model/names.h"
#include "model/section.h"

/* Beyond these, a sum's lists are cut to what a frame holds, and the lightest go to the rest. */
#define FLOWS_KEPT ((size_t)4 * FLOWS_MAX)
#define SENDERS_KEPT ((size_t)32 * SENDERS_MAX)

const char *const reason_names[REASON_COUNT + 1] = {
	[REASON_RESCHED] = "resched", [REASON_CALL] = "call",	[REASON_IRQ_WORK] = "irq_work",
	[REASON_TIMER] = "timer",     [REASON_OTHER] = "other",
};

const char *const context_names[CONTEXT_COUNT + 1] = {
	[CONTEXT_TASK] = "task",
	[CONTEXT_IRQ] = "irq",
	[CONTEXT_OWN] = "own",
};

const char *function_in_words(const char *function)
{
	static const char *const words[][2] = {
		{ "flush_tlb_func", "TLB flush" },	  { "do_flush_tlb_all", "TLB flush" },
		{ "do_kernel_range_flush", "TLB flush" }, { "ipi_mb", "membarrier" },
		{ "ipi_sync_core", "membarrier" },	  { "ipi_rseq", "membarrier" },
		{ "sched_ttwu_pending", "wake-up" },	  { "do_sync_core", "code patching" },
		{ "remote_function", "perf control" },	  { "nohz_csd_func", "idle balancing" },
		{ "rcu_exp_handler", "expedited RCU" },
	};

	for (size_t i = 0; function && i < COUNT_OF(words); i++)
		if (!strcmp(function, words[i][0]))
			return words[i][1];
	return NULL;
}

/* The labels and descriptions of /proc/interrupts, and the names of the x86 vectors. */
static const char *our_reason(const char *name)
{
	static const char *const aliases[][2] = {
		{ "RES", "resched" },
		{ "reschedule", "resched" },
		{ "Rescheduling interrupts", "resched" },
		{ "broadcast", "timer" },
		{ "CAL", "call" },
		{ "call_function", "call" },
		{ "call_function_single", "call" },
		{ "Function call interrupts", "call" },
		{ "IWI", "irq_work" },
		{ "IRQ work interrupts", "irq_work" },
		{ "Timer broadcast interrupts", "timer" },
		{ "CPU stop interrupts", "other" },
		{ "CPU wake-up interrupts", "other" },
	};

	for (size_t i = 0; i < COUNT_OF(aliases); i++)
		if (!strcasecmp(name, aliases[i][0]))
			return aliases[i][1];
	return name;
}

bool ipi_parse_reasons(const char *list, unsigned *mask, struct error *error)
{
	return names_parse_mask(list, reason_names, our_reason, "reason", mask, error);
}

void ipi_counts_add(struct ipi_counts *sum, const struct ipi_counts *part)
{
	sum->raise = count_sum(sum->raise, part->raise);
	sum->entry = count_sum(sum->entry, part->entry);
	sum->exit = count_sum(sum->exit, part->exit);
}

void cpu_ipi_add(struct cpu_ipi *sum, const struct cpu_ipi *part)
{
	ipi_counts_add(&sum->all, &part->all);
	for (int i = 0; i < REASON_COUNT; i++)
		ipi_counts_add(&sum->by_reason[i], &part->by_reason[i]);
	sum->merged = count_sum(sum->merged, part->merged);
	sum->avoided = count_sum(sum->avoided, part->avoided);
	sum->handler_ns = count_sum(sum->handler_ns, part->handler_ns);
}

/* All zeros, `groups` by `groups`. */
void ipi_grid_init(struct grid *grid, struct arena *arena, int group_size, int groups)
{
	size_t count = (size_t)groups;

	*grid = (struct grid){ .known = true, .group_size = group_size };
	for (size_t from = 0; from < count; from++)
		*list_add(arena, &grid->counts) =
			(count_list){ arena_alloc(arena, count * sizeof(uint64_t)), count, count,
				      false };
}

/* Heaviest first. Ties go by CPU, so that equal rows keep their places from frame to frame. */
static int compare_flows(const void *left, const void *right)
{
	const struct flow *a = left, *b = right;

	if (a->count != b->count)
		return COMPARE(b->count, a->count);
	return a->from != b->from ? a->from - b->from : a->to - b->to;
}

static int compare_senders(const void *left, const void *right)
{
	const struct sender *a = left, *b = right;

	return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a->tid, b->tid);
}

void ipi_lists_cap(struct ipi *ipi)
{
	list_sort(&ipi->flows, compare_flows);
	list_sort(&ipi->senders, compare_senders);
	while (ipi->flows.n > FLOWS_MAX)
		ipi->flows_rest =
			count_sum_strict(ipi->flows_rest, ipi->flows.v[--ipi->flows.n].count);
	while (ipi->senders.n > SENDERS_MAX)
		ipi->senders_rest =
			count_sum_strict(ipi->senders_rest, ipi->senders.v[--ipi->senders.n].count);
}

static void merge_flow(struct frame_sum *sum, const struct flow *flow)
{
	struct row_key key =
		ROW_KEY("flows", key_pair(flow->from, flow->to), (uint64_t)flow->reason);
	bool is_new;
	struct flow *row = sum_row(sum, &sum->frame.ipi.flows, key, &is_new);

	if (is_new)
		*row = *flow;
	else
		row->count = count_sum(row->count, flow->count);
}

/* With texts of its own. */
static struct sender sender_copy(const struct sender *sender, struct arena *arena)
{
	struct sender copy = *sender;

	copy.comm = arena_strdup(arena, sender->comm);
	copy.function = arena_strdup(arena, sender->function);
	copy.callsite = arena_strdup(arena, sender->callsite);
	return copy;
}

static void merge_sender(struct frame_sum *sum, const struct sender *sender)
{
	struct row_key key = ROW_KEY(
		"senders", text_hash(sender->comm), text_hash(sender->function),
		text_hash(sender->callsite), key_pair(sender->pid, sender->tid),
		key_pair(sender->from, sender->to), key_pair(sender->context, sender->reason));
	bool is_new;
	struct sender *row = sum_row(sum, &sum->frame.ipi.senders, key, &is_new);

	if (is_new)
		*row = sender_copy(sender, &sum->arena);
	else
		row->count = count_sum(row->count, sender->count);
}

/* As in a frame, the latest hits are kept, and the rest only counted. */
static void merge_hits(struct frame_sum *sum, const struct ipi *part)
{
	struct ipi *total = &sum->frame.ipi;
	sender_list *hits = &total->isolated_hits;

	list_each(hit, &part->isolated_hits)
		*list_add(&sum->arena, hits) = sender_copy(hit, &sum->arena);

	size_t surplus = hits->n - MIN(hits->n, HITS_MAX);

	list_keep(hit, hits, hit >= hits->v + surplus);
	hits->unknown = part->isolated_hits.unknown && !hits->n;
	total->isolated_hits_rest =
		sum_count(sum, total->isolated_hits_rest, part->isolated_hits_rest);
	if (surplus)
		total->isolated_hits_rest = count_sum(total->isolated_hits_rest, surplus);
}

/* One machine's grid has one shape. A made-up recording's is cut to that of its first. */
static void merge_grid(struct grid *sum, const struct grid *part, struct arena *arena)
{
	if (!part->known)
		return;
	if (!sum->known)
		ipi_grid_init(sum, arena, part->group_size, (int)part->counts.n);
	for (size_t from = 0; from < MIN(sum->counts.n, part->counts.n); from++) {
		const count_list *row = &part->counts.v[from];
		uint64_t *counts = sum->counts.v[from].v;

		for (size_t to = 0; to < MIN(sum->counts.n, row->n); to++)
			counts[to] = count_sum(counts[to], row->v[to]);
	}
}

/* The counts in each CPU's row are merged with that row, by samples.c. */
static void merge(struct frame_sum *sum, const struct frame *frame)
{
	const struct ipi *part = &frame->ipi;
	struct ipi *total = &sum->frame.ipi;

	sum_expect(sum, &total->flows, part->flows.n);
	list_each(flow, &part->flows)
		merge_flow(sum, flow);
	list_each(sender, &part->senders)
		merge_sender(sum, sender);
	total->flows.unknown = part->flows.unknown && !total->flows.n;
	total->senders.unknown = part->senders.unknown && !total->senders.n;
	total->flows_rest = count_sum_strict(total->flows_rest, part->flows_rest);
	total->senders_rest = count_sum_strict(total->senders_rest, part->senders_rest);
	merge_hits(sum, part);
	merge_grid(&total->grid, &part->grid, &sum->arena);
	total->handlers_known |= part->handlers_known;
	for (int reason = 0; reason < REASON_COUNT; reason++)
		hist_merge(&total->handler_ns[reason], &part->handler_ns[reason], &sum->arena);
}

static bool thin(struct frame_sum *sum, const struct thinning *thinning)
{
	struct ipi *total = &sum->frame.ipi;

	if (total->flows.n <= FLOWS_KEPT && total->senders.n <= SENDERS_KEPT)
		return false;
	ipi_lists_cap(total);
	return true;
}

static void finish(const struct frame_sum *sum, const struct frame *latest, struct frame *result,
		   struct arena *arena)
{
	list_detach(arena, &result->ipi.flows);
	list_detach(arena, &result->ipi.senders);
	ipi_lists_cap(&result->ipi);
}

const struct section ipis_section = { .merge = merge, .thin = thin, .finish = finish };
