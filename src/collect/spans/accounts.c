#include "collect/spans/accounts.h"

#include <assert.h>

#include "collect/threads/holders.h"

static_assert(SAME(SPENT_RUNNABLE + 1, STATE_RUNNABLE) &&
		      SAME(SPENT_THROTTLED + 1, STATE_THROTTLED) &&
		      SAME(SPENT_BLOCKED + 1, STATE_BLOCKED) &&
		      SAME(SPENT_INTERRUPTED + 1, CALL_INTERRUPTED),
	      "terms");

/* What is needed while one span is being read. */
struct explaining {
	const struct probe *probe;
	struct account *waits;
	struct reading *reading;
	struct call_accounts *accounts;
	struct span_spec spec;
};

/* A thread that is in none of the other terms is on its CPU, and runs. */
static void add_terms(struct call_time *time, uint64_t ns, const __u64 *spent_ns)
{
	for (int kind = 0; kind < SPENT_KINDS; kind++) {
		uint64_t spent = MIN(spent_ns[kind], ns);

		time->ns[kind + 1] += spent;
		ns -= spent;
	}
	time->ns[STATE_RUNNING] += ns;
}

/* A thread that is preempted as its call ends can go on adding to a row. */
static void fit_rows(wait_list *rows, const struct call_time *time)
{
	uint64_t left[CALL_TERMS];

	memcpy(left, time->ns, sizeof(left));
	list_each(row, rows) {
		uint64_t *room = &left[row->state == STATE_RUNNING ? CALL_INTERRUPTED : row->state];

		row->ns = MIN(row->ns, *room);
		row->max_ns = MIN(row->max_ns, row->ns);
		*room -= row->ns;
	}
	list_keep(row, rows, row->ns);
}

static void finish_time(struct call_time *time)
{
	call_time_trim(time);
	fit_rows(&time->waits, time);
	fit_rows(&time->interrupts, time);
}

/* A name may lack its namespace, as the span's may. */
static bool is_timed_function(const char *name, const char *wanted)
{
	size_t length = strlen(name), tail = strlen(wanted);

	return length >= tail && !strcmp(name + length - tail, wanted) &&
	       (length == tail || strchr(":./", name[length - tail - 1]));
}

/*
 * The kernel's spans are about its functions. A program's are about its own and not the library's,
 * and slow and usual calls often differ only in what calls some helper.
 */
static const char *function_of_sample(const struct explaining *explaining, uint64_t id, char *text,
				      size_t size)
{
	const struct named_place *named = places_find(&explaining->waits->places, id);
	const char *timed = explaining->spec.function;

	if (!named)
		return "[unknown]";
	if (!span_is_in_file(explaining->probe->kind) || !named->place.function)
		return named->leaf;
	if (!named->place.caller || is_timed_function(named->place.caller, timed) ||
	    is_timed_function(named->place.function, timed))
		return named->place.function;
	text_append(text, size, "%s > %s", named->place.caller, named->place.function);
	return text;
}

static void add_samples(const struct explaining *explaining, struct call_time *time, int tid,
			uint64_t from, uint64_t until)
{
	const struct thread_activity *thread = activity_of(&explaining->waits->activity, tid);

	if (!thread)
		return;
	activity_each(sample, &thread->samples, from, until) {
		char text[1024] = "";
		struct sampled_function function = { function_of_sample(explaining, sample->id,
									text, sizeof(text)),
						     1, sample->until_ns - sample->from_ns };

		if (sample->from_ns >= from)
			call_time_add_function(time, function, explaining->reading->arena);
	}
}

/*
 * Any stack from within the call has its callers, and what lies below those is cut off. But one
 * that was taken in a probe's own code lacks them, so it stands only until a better one comes.
 * Returns whether the call now has a good one.
 */
static bool offer_stack(const struct explaining *explaining, struct slow_call *call, uint64_t id)
{
	const struct named_place *named = places_find(&explaining->waits->places, id);
	int kind = explaining->probe->kind;
	const char *timed = kind == SPAN_USER ? explaining->spec.function : explaining->spec.entry;
	bool has_function = kind == SPAN_USER || kind == SPAN_FUNCTION;

	if (!named)
		return false;

	name_list stack = named->place.stack;
	size_t depth = has_function ? stack.n : 0;

	while (depth && !is_timed_function(stack.v[depth - 1], timed))
		depth--;
	if (depth || (named->user_depth && (kind == SPAN_SYSCALL || span_is_in_file(kind))))
		stack.n = stack.room = depth ? depth : named->user_depth;
	if (depth || stack.n > call->stack.n)
		call->stack = stack;
	return has_function ? depth > 0 : named->user_depth > 1;
}

static bool is_within(const struct log_row *row, const struct call_account *kept)
{
	return row->first_ns - kept->start_ns < kept->took_ns;
}

static int longest_first(const void *a, const void *b)
{
	return COMPARE(((const struct log_row *)b)->max_ns, ((const struct log_row *)a)->max_ns);
}

/* Between two probes there is no function to cut at, so the longest wait's stack says most. */
static void find_stack(const struct explaining *explaining, struct slow_call *call,
		       const struct call_account *kept)
{
	const struct thread_activity *thread =
		activity_of(&explaining->waits->activity, kept->caller.tid);
	struct log_row rows[LOG_ROWS];

	memcpy(rows, kept->rows, sizeof(rows));
	qsort(rows, LOG_ROWS, sizeof(*rows), longest_first);
	for (const struct log_row *row = rows; row < rows + LOG_ROWS; row++)
		if (is_within(row, kept) && offer_stack(explaining, call, row->stack))
			return;
	if (!thread)
		return;
	activity_each(sample, &thread->samples, kept->start_ns, kept->start_ns + kept->took_ns) {
		if (sample->from_ns >= kept->start_ns && offer_stack(explaining, call, sample->id))
			return;
	}
}

static void add_rows(const struct explaining *explaining, struct slow_call *call,
		     const struct call_account *kept)
{
	struct account *waits = explaining->waits;

	for (const struct log_row *row = kept->rows; row < kept->rows + ACCOUNT_ROWS; row++) {
		if (!is_within(row, kept))
			continue;
		if (row->reason.doing.has_lock)
			locks_note_waiter(&waits->locks, row->reason.detail, row->stack);

		const struct named_place *named = places_find(&waits->places, row->stack);
		struct wait wait = account_name_wait(waits, &row->reason);

		wait.thread = call->thread;
		wait.function = named ? named->place.function : NULL;
		wait.count = row->reason.doing.is_uncounted ? 0 : row->count;
		wait.ns = row->ns;
		wait.max_ns = row->max_ns;
		holders_find_place(&waits->activity, &waits->places, &wait, kept->start_ns,
				   kept->start_ns + kept->took_ns);
		call_time_add_wait(&call->time, &wait, explaining->reading->arena);
	}
}

static int earliest_first(const void *a, const void *b)
{
	return COMPARE(((const struct call_stretch *)a)->at_ns,
		       ((const struct call_stretch *)b)->at_ns);
}

static void add_stretches(struct slow_call *call, const struct call_account *kept,
			  struct arena *arena)
{
	for (const struct log_stretch *stretch = kept->stretches;
	     stretch < kept->stretches + LOG_STRETCHES; stretch++) {
		uint64_t at = stretch->from_ns - kept->start_ns, ns = stretch->ns;

		if (at < kept->took_ns)
			*list_add(arena, &call->stretches) =
				(struct call_stretch){ at, MIN(ns, kept->took_ns - at),
						       stretch->kind + 1 };
	}
	list_sort(&call->stretches, earliest_first);
}

static struct slow_call call_of(const struct explaining *explaining,
				const struct call_account *kept)
{
	struct arena *arena = explaining->reading->arena;
	struct slow_call call = {
		.thread = thread_of(&(struct party){ { kept->caller.comm[0], kept->caller.comm[1] },
						     kept->caller.pid,
						     kept->caller.tid }),
		.start_ns = (int64_t)(kept->start_ns - explaining->reading->origin),
		.duration_ns = kept->took_ns,
		.file = arena_strdup(arena, file_names_find(&explaining->waits->files, kept->file)),
	};

	add_terms(&call.time, kept->took_ns, kept->spent_ns);
	add_rows(explaining, &call, kept);
	add_samples(explaining, &call.time, kept->caller.tid, kept->start_ns,
		    kept->start_ns + kept->took_ns);
	finish_time(&call.time);
	add_stretches(&call, kept, arena);
	find_stack(explaining, &call, kept);
	return call;
}

static struct call_band *band_at(const struct explaining *explaining, uint64_t band)
{
	return call_accounts_band(explaining->accounts, band ? UINT64_C(1) << (band - 1) : 0,
				  explaining->reading->arena);
}

static void take_calls(const struct explaining *explaining)
{
	struct account_bank *bank = &explaining->probe->account_banks[explaining->reading->bank];
	const struct call_account *kept =
		&explaining->probe->accounts[(size_t)explaining->reading->bank * ACCOUNTS];

	for (int way = 0; way < SLOWEST_WAYS; way++)
		if (bank->slowest.took_ns[way] && bank->slowest.took_ns[way] == kept[way].took_ns)
			*list_add(explaining->reading->arena, &explaining->accounts->slowest) =
				call_of(explaining, &kept[way]);
	for (uint64_t band = 0; band < BANDS; band++) {
		if (!(bank->bands_shown >> band & 1))
			continue;

		struct slow_call example = call_of(explaining, &kept[SLOWEST_WAYS + band]);

		band_at(explaining, band)->has_example = true;
		band_at(explaining, band)->example = example;
	}
}

static void take_sums(const struct explaining *explaining)
{
	const struct probe *probe = explaining->probe;

	for (size_t shard = 0; shard < probe->constants.shards; shard++) {
		const struct span_bank *bank = &probe->banks[2 * shard + explaining->reading->bank];

		for (uint64_t band = 0; band < BANDS; band++) {
			const struct band_sums *sums = &bank->bands[band];

			if (!sums->count)
				continue;
			band_at(explaining, band)->count += sums->count;
			add_terms(&band_at(explaining, band)->time, sums->ns, sums->spent_ns);
		}
	}
}

/* The kernel's sums have no stacks. The calls of their band that are kept whole lend theirs. */
static void borrow_places(struct wait *wait, const struct slow_call *call)
{
	list_each(own, &call->time.waits) {
		if (own->state != wait->state || own->lock.id != wait->lock.id ||
		    text_hash(own->on) != text_hash(wait->on))
			continue;
		wait->function = wait->function ? wait->function : own->function;
		if (!wait->lock.place.stack.n &&
		    !strcmp(own->lock.holder.comm, wait->lock.holder.comm))
			wait->lock.place = own->lock.place;
	}
}

static void take_band_row(const struct explaining *explaining, const struct band_row *row)
{
	struct call_band *band = band_at(explaining, row->band % BANDS);
	struct wait wait = account_name_wait(explaining->waits, &row->reason);

	wait.count = row->reason.doing.is_uncounted ? 0 : row->count;
	wait.ns = row->ns;
	wait.max_ns = row->max_ns;
	if (row->several_wakers && wait.by.kind == CULPRIT_TASK)
		wait.by.pid = wait.by.tid = NONE;
	if (row->several_holders)
		wait.lock.holder.pid = wait.lock.holder.tid = NONE;
	list_each(call, &explaining->accounts->slowest)
		if (call_band_start(call->duration_ns) == band->from_ns)
			borrow_places(&wait, call);
	borrow_places(&wait, &band->example);
	call_time_add_wait(&band->time, &wait, explaining->reading->arena);
}

static void take_band_rows(const struct explaining *explaining)
{
	const struct probe *probe = explaining->probe;
	size_t first = (size_t)explaining->reading->bank * slots_in(BAND_ROW_SETS);

	for (size_t slot = first; slot < first + slots_in(BAND_ROW_SETS); slot++) {
		__u64 *tag = &probe->band_row_tags[slot / SLOT_WAYS].tag[slot % SLOT_WAYS];

		if (!*tag)
			continue;
		take_band_row(explaining, &probe->band_rows[slot]);
		probe->band_rows[slot] = (struct band_row){ 0 };
		*tag = 0;
	}
}

void accounts_read(const struct probe *probe, struct account *waits, struct span *span,
		   struct reading *reading)
{
	struct call_accounts *accounts = &span->accounts;
	struct explaining explaining = { probe, waits, reading, accounts };

	span_spec_parse(&explaining.spec, probe->name, &(struct error){ "" });
	accounts->known = true;
	accounts->unexplained = span->count;
	if (!probe->constants.id)
		return;
	take_sums(&explaining);
	take_calls(&explaining);
	take_band_rows(&explaining);
	list_each(call, &waits->activity.calls[reading->bank])
		if (call->id == probe->constants.id)
			add_samples(&explaining,
				    &band_at(&explaining, band_of(call->until_ns - call->from_ns))
					     ->time,
				    call->tid, call->from_ns, call->until_ns);
	list_each(band, &accounts->bands) {
		finish_time(&band->time);
		accounts->unexplained -= MIN(band->count, accounts->unexplained);
	}
	call_accounts_trim(accounts);
	probe->account_banks[reading->bank] = (struct account_bank){ 0 };
}
