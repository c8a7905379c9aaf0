#include "model/spans/spans.h"

#include "base/text.h"
#include "model/section.h"

#define SPAN_TASKS_MAX 32
#define SPAN_TASKS_KEPT ((size_t)8 * SPAN_TASKS_MAX) /* in a sum */
#define SLOWEST_MAX 10

const char *const pairing_names[PAIRINGS + 1] = {
	[PAIRED_BY_THREAD] = "thread",
	[PAIRED_BY_CPU] = "cpu",
	[PAIRED_BY_FIELD] = "field",
};

const char *const span_kind_names[SPAN_KINDS + 1] = {
	[SPAN_TRACEPOINTS] = "tracepoints",
	[SPAN_SYSCALL] = "syscall",
	[SPAN_FUNCTION] = "func",
	[SPAN_COUNT] = "count",
	[SPAN_USER] = "user",
	[SPAN_USDT] = "usdt",
};

static int most_time_first(const void *a, const void *b)
{
	return COMPARE(((const struct span_task *)b)->sum_ns,
		       ((const struct span_task *)a)->sum_ns);
}

/* Of calls that took equally long, the latest comes first. */
static int slowest_first(const void *left, const void *right)
{
	const struct span_task *a = left, *b = right;

	return a->max_ns != b->max_ns ? COMPARE(b->max_ns, a->max_ns)
				      : COMPARE(b->start_ns, a->start_ns);
}

static void trim_slowest(struct span *span)
{
	list_sort(&span->slowest, slowest_first);
	span->slowest.n = MIN(span->slowest.n, SLOWEST_MAX);
}

void span_trim(struct span *span)
{
	list_sort(&span->tasks, most_time_first);
	while (span->tasks.n > SPAN_TASKS_MAX)
		span->tasks_rest += span->tasks.v[--span->tasks.n].count;
	trim_slowest(span);
}

const struct span *span_find(const span_list *spans, const char *name)
{
	list_each(span, spans)
		if (!strcmp(span->name, name))
			return span;
	return NULL;
}

static void merge_task(struct frame_sum *sum, struct span *span, const struct span_task *task)
{
	struct row_key key = ROW_KEY("span tasks", text_hash(span->name), (uint64_t)task->tid,
				     text_hash(task->comm));
	bool is_new;
	struct span_task *row = sum_row(sum, &span->tasks, key, &is_new);

	if (is_new) {
		*row = *task;
		return;
	}
	row->count += task->count;
	row->sum_ns += task->sum_ns;
	row->max_ns = MAX(row->max_ns, task->max_ns);
}

static void merge_counter(struct frame_sum *sum, struct span *span,
			  const struct span_counter *counter)
{
	struct row_key key = ROW_KEY("counters", text_hash(span->name), text_hash(counter->name));
	bool is_new;
	struct span_counter *row = sum_row(sum, &span->counters, key, &is_new);

	row->name = sum_text(sum, row->name, counter->name);
	row->unmeasured += counter->unmeasured;
	row->scaled += counter->scaled;
	hist_merge(&row->hist, &counter->hist, &sum->arena);
}

static void add_counts(struct span *sum, const struct span *part)
{
	sum->seconds += part->seconds;
	sum->count = count_sum(sum->count, part->count);
	sum->cut_short += part->cut_short;
	sum->errors = count_sum(sum->errors, part->errors);
	sum->unmatched_entry = count_sum(sum->unmatched_entry, part->unmatched_entry);
	sum->unmatched_exit = count_sum(sum->unmatched_exit, part->unmatched_exit);
	sum->table_full = count_sum(sum->table_full, part->table_full);
	sum->tasks_rest = count_sum(sum->tasks_rest, part->tasks_rest);
	sum->longest_silence_ns = MAX(sum->longest_silence_ns, part->longest_silence_ns);
}

/* Calls in flight are no count: they stay as the part has them. */
static void merge_span(struct frame_sum *sum, const struct span *span)
{
	bool is_new;
	struct span *row =
		sum_row(sum, &sum->frame.spans, ROW_KEY("spans", text_hash(span->name)), &is_new);
	struct span before = *row;

	*row = *span;
	row->name = sum_text(sum, before.name, span->name);
	row->module = sum_text(sum, before.module, span->module);
	row->keys = sum_text(sum, before.keys, span->keys);
	row->note = sum_text(sum, before.note, span->note);
	row->dropped = sum_text(sum, before.dropped, span->dropped);
	row->ns = before.ns;
	row->tasks = before.tasks;
	row->slowest = before.slowest;
	row->counters = before.counters;
	row->accounts = before.accounts;
	call_accounts_merge(&row->accounts, &span->accounts, &sum->arena);
	hist_merge(&row->ns, &span->ns, &sum->arena);
	list_each(task, &span->tasks)
		merge_task(sum, row, task);
	list_each(counter, &span->counters)
		merge_counter(sum, row, counter);
	list_each(call, &span->slowest)
		*list_add(&sum->arena, &row->slowest) = *call;
	trim_slowest(row);
	row->tasks.unknown = span->tasks.unknown && !row->tasks.n;
	row->slowest.unknown = span->slowest.unknown && !row->slowest.n;
	if (!is_new)
		add_counts(row, &before);
}

static void merge(struct frame_sum *sum, const struct frame *part)
{
	list_each(span, &part->spans)
		merge_span(sum, span);
}

/* A span that was deleted is forgotten at once, so that it starts afresh if it is added again. */
static bool thin(struct frame_sum *sum, const struct thinning *thinning)
{
	span_list *spans = &sum->frame.spans;
	size_t before = spans->n;
	bool trimmed = false;

	list_keep(span, spans, span_find(&thinning->latest->spans, span->name));
	list_each(span, spans) {
		if (span->tasks.n <= SPAN_TASKS_KEPT && span->counters.n <= COUNTERS_MAX)
			continue;
		span_trim(span);
		span->counters.n = MIN(span->counters.n, COUNTERS_MAX);
		trimmed = true;
	}
	return trimmed || spans->n < before;
}

static void finish(const struct frame_sum *sum, const struct frame *latest, struct frame *result,
		   struct arena *arena)
{
	list_detach(arena, &result->spans);
	list_each(span, &result->spans) {
		list_detach(arena, &span->tasks);
		list_detach(arena, &span->slowest);
		span_trim(span);
	}
}

const struct section spans_section = { .merge = merge, .thin = thin, .finish = finish };
