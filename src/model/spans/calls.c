#include "model/spans/calls.h"

/* Of one time. What is cut stays in the terms. */
#define ROWS_MAX 16
#define FUNCTIONS_MAX 24

uint64_t call_time_total(const struct call_time *time)
{
	uint64_t ns = 0;

	for (int term = 0; term < CALL_TERMS; term++)
		ns += time->ns[term];
	return ns;
}

static bool same_text(const char *a, const char *b)
{
	return a && b ? !strcmp(a, b) : a == b;
}

/* Who ends a wait for a lock says nothing that its holder does not. */
static bool is_alike(const struct wait *a, const struct wait *b)
{
	return a->state == b->state && a->kind == b->kind && same_text(a->on, b->on) &&
	       same_text(a->cgroup, b->cgroup) && same_text(a->file, b->file) &&
	       wait_lock_key(&a->lock) == wait_lock_key(&b->lock) &&
	       a->lock.has_holder == b->lock.has_holder &&
	       a->lock.handed_over == b->lock.handed_over &&
	       (a->lock.has_holder ? !strcmp(a->lock.holder.comm, b->lock.holder.comm)
				   : a->by.kind == b->by.kind && !strcmp(a->by.name, b->by.name));
}

static void keep_if_equal(int *id, int other)
{
	*id = *id == other ? other : NONE;
}

static void add_to_row(struct wait *row, const struct wait *wait, struct arena *arena)
{
	if (wait->lock.place.stack.n && (wait->ns > row->ns || !row->lock.place.stack.n))
		row->lock.place = place_copy(&wait->lock.place, arena);
	if (wait->function && (wait->ns > row->ns || !row->function))
		row->function = arena_strdup(arena, wait->function);
	if (!same_text(row->lock.name, wait->lock.name))
		row->lock.name = arena_strdup(arena, wait->lock.name);
	keep_if_equal(&row->thread.pid, wait->thread.pid);
	keep_if_equal(&row->thread.tid, wait->thread.tid);
	keep_if_equal(&row->lock.holder.pid, wait->lock.holder.pid);
	keep_if_equal(&row->lock.holder.tid, wait->lock.holder.tid);
	if (strcmp(row->by.name, wait->by.name) != 0 && wait->ns > row->ns)
		row->by = wait->by;
	keep_if_equal(&row->by.pid, wait->by.pid);
	keep_if_equal(&row->by.tid, wait->by.tid);
	row->count += wait->count;
	row->ns += wait->ns;
	row->max_ns = MAX(row->max_ns, wait->max_ns);
}

void call_time_add_wait(struct call_time *time, const struct wait *wait, struct arena *arena)
{
	wait_list *rows = wait->state == STATE_RUNNING ? &time->interrupts : &time->waits;

	list_each(row, rows) {
		if (is_alike(row, wait)) {
			add_to_row(row, wait, arena);
			return;
		}
	}
	*list_add(arena, rows) = wait_copy(wait, arena);
}

void call_time_add_function(struct call_time *time, struct sampled_function function,
			    struct arena *arena)
{
	list_each(row, &time->functions) {
		if (!strcmp(row->name, function.name)) {
			row->samples += function.samples;
			row->ns += function.ns;
			return;
		}
	}
	function.name = arena_strdup(arena, function.name);
	*list_add(arena, &time->functions) = function;
}

void call_time_add(struct call_time *sum, const struct call_time *part, struct arena *arena)
{
	for (int term = 0; term < CALL_TERMS; term++)
		sum->ns[term] += part->ns[term];
	list_each(wait, &part->waits)
		call_time_add_wait(sum, wait, arena);
	list_each(wait, &part->interrupts)
		call_time_add_wait(sum, wait, arena);
	list_each(function, &part->functions)
		call_time_add_function(sum, *function, arena);
}

static int longest_wait_first(const void *left, const void *right)
{
	const struct wait *a = left, *b = right;

	return a->ns != b->ns ? COMPARE(b->ns, a->ns) : strcmp(a->by.name, b->by.name);
}

static int most_sampled_first(const void *left, const void *right)
{
	const struct sampled_function *a = left, *b = right;

	return a->ns != b->ns ? COMPARE(b->ns, a->ns) : strcmp(a->name, b->name);
}

void call_time_trim(struct call_time *time)
{
	list_sort(&time->waits, longest_wait_first);
	list_sort(&time->interrupts, longest_wait_first);
	list_sort(&time->functions, most_sampled_first);
	time->waits.n = MIN(time->waits.n, ROWS_MAX);
	time->interrupts.n = MIN(time->interrupts.n, ROWS_MAX);
	time->functions.n = MIN(time->functions.n, FUNCTIONS_MAX);
}

struct call_band *call_accounts_band(struct call_accounts *accounts, uint64_t from_ns,
				     struct arena *arena)
{
	list_each(band, &accounts->bands)
		if (band->from_ns == from_ns)
			return band;

	struct call_band *band = list_add(arena, &accounts->bands);

	*band = (struct call_band){ from_ns };
	return band;
}

/* Of calls that took equally long, the latest comes first. */
static int slowest_first(const void *left, const void *right)
{
	const struct slow_call *a = left, *b = right;

	return a->duration_ns != b->duration_ns ? COMPARE(b->duration_ns, a->duration_ns)
						: COMPARE(b->start_ns, a->start_ns);
}

static int quickest_band_first(const void *a, const void *b)
{
	return COMPARE(((const struct call_band *)a)->from_ns,
		       ((const struct call_band *)b)->from_ns);
}

/* A band whose calls have all been put out of the slowest keeps one of them as its example. */
void call_accounts_trim(struct call_accounts *accounts)
{
	list_sort(&accounts->slowest, slowest_first);
	list_sort(&accounts->bands, quickest_band_first);
	list_each(band, &accounts->bands) {
		call_time_trim(&band->time);
		for (size_t i = accounts->slowest.n; i--;) {
			if (call_band_start(accounts->slowest.v[i].duration_ns) != band->from_ns)
				continue;
			band->has_example = i >= SLOW_CALLS_MAX;
			band->example = band->has_example ? accounts->slowest.v[i]
							  : (struct slow_call){ 0 };
		}
	}
	accounts->slowest.n = MIN(accounts->slowest.n, SLOW_CALLS_MAX);
}

struct slow_call slow_call_copy(const struct slow_call *call, struct arena *arena)
{
	struct slow_call copy = *call;

	copy.time = (struct call_time){ 0 };
	call_time_add(&copy.time, &call->time, arena);
	copy.stack = place_copy(&(struct place){ call->stack }, arena).stack;
	copy.file = arena_strdup(arena, call->file);
	list_detach(arena, &copy.stretches);
	return copy;
}

void call_accounts_merge(struct call_accounts *sum, const struct call_accounts *part,
			 struct arena *arena)
{
	if (!part->known)
		return;
	sum->known = true;
	sum->unexplained += part->unexplained;
	list_each(band, &part->bands) {
		struct call_band *row = call_accounts_band(sum, band->from_ns, arena);

		row->count += band->count;
		call_time_add(&row->time, &band->time, arena);
		if (band->has_example) {
			row->has_example = true;
			row->example = slow_call_copy(&band->example, arena);
		}
	}
	list_each(call, &part->slowest)
		*list_add(arena, &sum->slowest) = slow_call_copy(call, arena);
	call_accounts_trim(sum);
}
