/* The spans instrument: the spans in force, and their rows. With none, nothing is loaded. */
#include "base/clock.h"
#include "collect/bpf/features.h"
#include "collect/instrument.h"
#include "collect/spans/accounts.h"
#include "collect/spans/pairs.h"
#include "collect/spans/uprobes.h"

#define WATCH_NS (100 * NS_PER_MS) /* between two looks at the uprobes and their files */

struct spans {
	struct probe_context context;
	const struct collection *collection;
	uint64_t next_watch;
	struct probe *probes[SPANS_MAX];
	size_t count;
	struct probe
		*deleted; /* one of them, which still has its row in the frame that is ending */
};

static struct probe *find_span(const struct spans *spans, const char *name)
{
	for (size_t i = 0; i < spans->count; i++)
		if (!(spans->probes[i]->user ? strcmp : strcasecmp)(spans->probes[i]->name, name))
			return spans->probes[i];
	return NULL;
}

/* The new span has rows from the second frame that ends after this. */
static bool add_span(struct spans *spans, const char *text, int pid, struct error *error)
{
	if (spans->count == SPANS_MAX)
		return fail_usage(error, "there can be %d spans and counts at most; leave one out",
				  SPANS_MAX);

	struct probe *probe = probe_open(&spans->context, text, pid, error);

	if (!probe)
		return false;
	if (find_span(spans, probe->name)) {
		fail_usage(error, "%s is there already; name it once, or delete it first",
			   probe->name);
		probe_close(probe);
		return false;
	}
	probe->fresh = true;
	spans->probes[spans->count++] = probe;
	return true;
}

static struct span_task task_from(const struct caller *caller)
{
	struct span_task task = { caller->pid > 0 ? caller->pid : NONE,
				  caller->tid > 0 ? caller->tid : NONE };

	memcpy(task.comm, caller->comm, COMM_SIZE - 1);
	return task;
}

/* Empties the quiet bank's half of the table. */
static void take_callers(const struct probe *probe, struct span *span, struct reading *reading)
{
	size_t first = (size_t)reading->bank * CALLER_SETS * SLOT_WAYS;

	for (size_t slot = first; slot < first + (size_t)CALLER_SETS * SLOT_WAYS; slot++) {
		__u64 *tag = &probe->caller_tags[slot / SLOT_WAYS].tag[slot % SLOT_WAYS];
		struct caller_sums *sums = &probe->callers[slot];

		if (!*tag)
			continue;

		struct span_task task = task_from(&sums->caller);

		task.count = sums->count;
		task.sum_ns = sums->sum_ns;
		task.max_ns = sums->max_ns;
		*list_add(reading->arena, &span->tasks) = task;
		*sums = (struct caller_sums){ 0 };
		*tag = 0;
	}
}

static void take_slowest(const struct slowest_calls *slowest, struct span *span,
			 struct reading *reading)
{
	for (int way = 0; way < SLOWEST_WAYS; way++) {
		struct span_task call = task_from(&slowest->calls[way].caller);

		call.max_ns = slowest->took_ns[way];
		call.start_ns = (int64_t)(slowest->calls[way].start_ns - reading->origin);
		if (call.max_ns && call.max_ns != SLOWEST_BUSY)
			*list_add(reading->arena, &span->slowest) = call;
	}
	span_trim(span);
}

/*
 * A call that has been left may be a coroutine's, which can still return. So it is counted as
 * unmatched only when its process or the run ends, or by the programs when its place is used again.
 */
static bool is_still_open(const struct probe *probe, size_t slot, struct span *span,
			  const struct reading *reading)
{
	int standing = probe_call_standing(probe, slot);
	struct call *call = &probe->calls[slot];

	if (standing == CALL_IS_GONE || (standing == CALL_IS_LEFT && reading->last))
		span->unmatched_entry += call->wanted;
	if (standing == CALL_IS_GONE) {
		call->depth = call->wanted = 0;
		__atomic_store_n(&probe->call_tags[slot / SLOT_WAYS].tag[slot % SLOT_WAYS], 0,
				 __ATOMIC_SEQ_CST);
	}
	return standing == CALL_IS_OPEN;
}

/* The table is in use, so a call that begins or ends meanwhile may or may not be seen. */
static void find_calls_in_flight(const struct probe *probe, struct span *span,
				 const struct reading *reading)
{
	for (size_t slot = 0; slot < (size_t)CALL_SETS * SLOT_WAYS; slot++) {
		if (!probe->call_tags[slot / SLOT_WAYS].tag[slot % SLOT_WAYS])
			continue;

		struct call call = probe->calls[slot];

		if (call.start_ns > reading->end || (!call.level && !call.depth) ||
		    !is_still_open(probe, slot, span, reading) || !call.wanted)
			continue;
		if (!span->in_flight++ || reading->end - call.start_ns > span->oldest.max_ns) {
			span->oldest = task_from(&call.caller);
			span->oldest.max_ns = reading->end - call.start_ns;
			span->oldest.start_ns = (int64_t)(call.start_ns - reading->origin);
		}
	}
}

/* The banks alternate in memory, with a pair of them for each shard. */
static void read_pairs(const struct spans *spans, const struct probe *probe, struct span *span,
		       struct reading *reading)
{
	struct span_bank *first = &probe->banks[reading->bank];
	uint32_t shards = probe->constants.shards;

	span->paired_by = (int)probe->constants.pairing;
	span->keys = arena_strdup(reading->arena, probe->keys.text[0] ? probe->keys.text : NULL);
	for (struct span_bank *bank = first; bank < first + (size_t)2 * shards; bank += 2) {
		span->errors += bank->errors;
		span->unmatched_entry += bank->unmatched_entry;
		span->unmatched_exit += bank->unmatched_exit;
		span->table_full += bank->table_full;
		span->tasks_rest += bank->callers_rest;
		span->cut_short += bank->cut_short;
		take_slowest(&bank->slowest, span, reading);
	}
	if (probe->constants.error_rule == ERROR_NEVER)
		span->errors = UNKNOWN;
	for (size_t i = 0; i < spans->context.counters.count; i++) {
		struct span_counter *counter = list_add(reading->arena, &span->counters);

		counter->name = spans->context.counters.names[i];
		banks_take_hist(&counter->hist, reading->arena, &first->counters[i], shards,
				2 * sizeof(*first));
		for (struct span_bank *bank = first; bank < first + (size_t)2 * shards; bank += 2) {
			counter->unmeasured += bank->unmeasured[i];
			counter->scaled += bank->scaled[i];
		}
	}
	take_callers(probe, span, reading);
	if (probe->user && probe->user->dropped_ns)
		span->in_flight = UNKNOWN;
	else
		find_calls_in_flight(probe, span, reading);
	span_trim(span);
	span->longest_silence_ns = UNKNOWN;
}

/* The silence that is still going on counts too. */
static void read_count(const struct probe *probe, struct span *span, const struct reading *reading)
{
	uint64_t last = __atomic_load_n(probe->last_hit_ns, __ATOMIC_RELAXED);

	span->longest_silence_ns = MAX(span->ns.max, reading->end > last ? reading->end - last : 0);
	span->errors = span->unmatched_entry = span->unmatched_exit = span->table_full = UNKNOWN;
	span->in_flight = span->tasks_rest = UNKNOWN;
	span->tasks.unknown = span->slowest.unknown = true;
}

/* A span that has been dropped keeps a row, which says so. */
static void read_user_probe(const struct user_probe *user, struct span *span,
			    struct reading *reading)
{
	struct sentence note = user->plan.note;

	if (user->is_replaced)
		text_append(note.text, sizeof(note.text),
			    "%sIts file has been replaced, and what runs the new one is not timed.",
			    note.text[0] ? " " : "");
	span->note = arena_strdup(reading->arena, note.text[0] ? note.text : NULL);
	span->probe_ns = user_probe_call_ns(user);
	if (!user->dropped_ns)
		return;
	span->dropped = arena_strdup(reading->arena, user->why_dropped.text);
	span->seconds = (double)(MAX(user->dropped_ns, reading->start) - reading->start) / 1e9;
	if (user->dropped_ns > reading->start)
		return;
	span->count = span->unmatched_entry = span->unmatched_exit = span->table_full = UNKNOWN;
	span->tasks_rest = UNKNOWN;
	span->tasks.unknown = span->slowest.unknown = true;
}

/* A span that was added during the frame is emptied like the others, but has no row yet. */
static void read_bank(void *self, struct reading *reading)
{
	struct spans *spans = self;

	for (size_t i = 0; i < spans->count; i++) {
		struct probe *probe = spans->probes[i];
		struct span_bank *first = &probe->banks[reading->bank];
		struct span span = {
			.name = arena_strdup(reading->arena, probe->name),
			.module = arena_strdup(reading->arena,
					       probe->module[0] ? probe->module : NULL),
			.kind = probe->kind,
			.seconds = reading->frame->seconds,
		};

		banks_take_hist(&span.ns, reading->arena, &first->ns, probe->constants.shards,
				2 * sizeof(*first));
		span.count = span.ns.count;
		if (probe->kind == SPAN_COUNT)
			read_count(probe, &span, reading);
		else
			read_pairs(spans, probe, &span, reading);
		if (probe->kind != SPAN_COUNT && reading->frame->settings.explain)
			accounts_read(probe, spans->collection->waits, &span, reading);
		if (probe->user)
			read_user_probe(probe->user, &span, reading);
		for (uint32_t shard = 0; shard < probe->constants.shards; shard++)
			memset(&first[(size_t)2 * shard], 0, offsetof(struct span_bank, ns));
		if (!probe->fresh)
			*list_add(reading->arena, &reading->frame->spans) = span;
		probe->fresh = false;
	}
}

static bool has_uprobes(const struct probe *probe)
{
	return probe->user && !probe->user->dropped_ns;
}

static void drop(const struct probe *probe, struct kernel *kernel, const char *why)
{
	user_probe_drop(probe->user, why);
	kernel->notice = text_sentence("%.300s is dropped: %s", probe->name, why);
}

static uint64_t step(void *self, struct collection *collection)
{
	struct spans *spans = self;
	bool is_due = clock_now() >= spans->next_watch, has_any = false;
	struct sentence cause;

	for (size_t i = 0; i < spans->count; i++) {
		const struct probe *probe = spans->probes[i];

		if (is_due && has_uprobes(probe) &&
		    user_probe_objects(probe->user, collection->setup.force, &cause))
			drop(probe, &collection->kernel, cause.text);
		has_any |= has_uprobes(probe);
	}
	if (is_due)
		spans->next_watch = clock_now() + WATCH_NS;
	return has_any ? spans->next_watch : NEVER;
}

static void check(void *self, struct collection *collection)
{
	struct kernel *kernel = &collection->kernel;

	if (collection->setup.check)
		probe_try_functions(kernel);
	else
		features_set(kernel, FEATURE_FUNC_SPANS, FEATURE_OFF,
			     "only --check, or such a span, tries whether they work");
	if (features_require_hooks(kernel, FEATURE_USER_SPANS, NULL,
				   "the state of a call's thread") &&
	    !uprobes_exist())
		features_set(kernel, FEATURE_USER_SPANS, FEATURE_UNSUPPORTED,
			     "this kernel has no uprobes; boot one with CONFIG_UPROBE_EVENTS");
}

static bool open_spans(void *self, struct collection *collection, struct error *error)
{
	struct kernel *kernel = &collection->kernel;
	struct spans *spans = self;

	spans->collection = collection;
	spans->context = (struct probe_context){ kernel, &collection->setup };
	if (!counters_open(&spans->context.counters, &collection->setup.counters, &kernel->machine,
			   error))
		return false;
	list_each(text, &collection->setup.spans)
		if (!add_span(spans, *text, 0, error))
			return false;
	return true;
}

static void list_catalog(const struct kernel *kernel, struct message *reply)
{
	struct catalog catalog;

	catalog_open(&catalog, kernel->tracefs);
	reply->reply.names = pairs_offered(&catalog, kernel, &reply->arena);
	catalog_close(&catalog);
}

static bool take_request(void *self, struct collection *collection, const struct request *request,
			 struct message *reply, struct error *error)
{
	struct spans *spans = self;

	if (request->op == OP_SOURCE) {
		for (size_t i = 0; request->suspends && i < spans->count; i++)
			if (has_uprobes(spans->probes[i]))
				drop(spans->probes[i], &collection->kernel,
				     "sampletop was suspended, and could not have guarded its "
				     "probes; delete the span and add it again");
		return true;
	}
	if (request->op == OP_CATALOG) {
		list_catalog(&collection->kernel, reply);
		return true;
	}
	if (request->op == OP_SPAN_ADD &&
	    !add_span(spans, request->span, request->subject.pid, error))
		return false;
	if (request->op == OP_SPAN_DELETE && !(spans->deleted = find_span(spans, request->span)))
		return fail(error, "there is no span %s any more", request->span);
	collection_end_frame(collection);
	return true;
}

/* To detach waits for a grace period, which the frame need not. */
static void sent(void *self, struct collection *collection)
{
	struct spans *spans = self;
	size_t kept = 0;

	if (!spans->deleted)
		return;
	for (size_t i = 0; i < spans->count; i++)
		if (spans->probes[i] != spans->deleted)
			spans->probes[kept++] = spans->probes[i];
	spans->count = kept;
	probe_close(spans->deleted);
	spans->deleted = NULL;
}

static void close_spans(void *self)
{
	struct spans *spans = self;

	for (size_t i = 0; i < spans->count; i++)
		probe_close(spans->probes[i]);
	counters_close(&spans->context.counters);
}

const struct instrument spans_instrument = {
	.size = sizeof(struct spans),
	.requests = OP_BIT(OP_SPAN_ADD) | OP_BIT(OP_SPAN_DELETE) | OP_BIT(OP_CATALOG) |
		    OP_BIT(OP_SOURCE),
	.check = check,
	.open = open_spans,
	.read = read_bank,
	.sent = sent,
	.step = step,
	.request = take_request,
	.close = close_spans,
};
