#include "stats/call_picture.h"

/* The calls that are slow by default have this much of all the time beyond the usual. */
#define SLOW_PART (2.0 / 3)

/* The band that has the median call, or NULL if there is no call. */
static const struct call_band *usual_band(const struct call_accounts *accounts)
{
	double total = 0, seen = 0;

	list_each(band, &accounts->bands)
		total += (double)band->count;
	list_each(band, &accounts->bands)
		if (band->count && (seen += (double)band->count) >= total / 2)
			return band;
	return NULL;
}

static double excess_of(const struct call_band *band, const struct call_band *usual)
{
	return (double)call_time_total(&band->time) -
	       (double)band->count * (double)call_time_total(&usual->time) / (double)usual->count;
}

/* A call in the band next to the median's may be only a nanosecond slower, so it is not slow. */
static struct call_range default_range(const struct call_accounts *accounts,
				       const struct call_band *usual)
{
	struct call_range range = { false, accounts->bands.v[0].from_ns,
				    accounts->bands.v[accounts->bands.n - 1].from_ns };
	double total = 0, taken = 0;

	list_each(band, &accounts->bands)
		total += band->from_ns / 4 >= usual->from_ns && band > usual
				 ? excess_of(band, usual)
				 : 0;
	for (const struct call_band *band = accounts->bands.v + accounts->bands.n - 1;
	     band > usual && total > 0 && taken < total * SLOW_PART; band--) {
		taken += excess_of(band, usual);
		range.first_ns = band->from_ns;
	}
	/* Calls of one kind can fall on both sides of a power of two. */
	list_each(band, &accounts->bands)
		if (band->from_ns == range.first_ns / 2 && band->from_ns / 4 >= usual->from_ns &&
		    excess_of(band, usual) > total / 10)
			return (struct call_range){ false, band->from_ns, range.last_ns };
	return range;
}

static bool is_same_cause(const struct wait *a, const struct wait *b)
{
	return a->state == b->state && text_hash(a->on) == text_hash(b->on) &&
	       text_hash(a->file) == text_hash(b->file) &&
	       text_hash(a->cgroup) == text_hash(b->cgroup) &&
	       wait_lock_key(&a->lock) == wait_lock_key(&b->lock) &&
	       a->lock.has_holder == b->lock.has_holder && !strcmp(a->by.name, b->by.name);
}

/* `wait` may be NULL. */
static void add_cause(struct call_picture *picture, int side, int term, const struct wait *wait,
		      uint64_t ns, struct arena *arena)
{
	struct call_cause cause = { term, wait != NULL };

	if (wait) {
		cause.wait = *wait;
		wait_blame_holder(&cause.wait);
	}
	cause.ns[side] = (double)ns / (double)picture->count[side];
	list_each(known, &picture->causes) {
		if (known->term == term && known->has_wait == cause.has_wait &&
		    (!wait || is_same_cause(&known->wait, &cause.wait))) {
			known->ns[side] += cause.ns[side];
			return;
		}
	}
	if (ns)
		*list_add(arena, &picture->causes) = cause;
}

static void add_functions(struct call_picture *picture, int side, const struct call_time *time,
			  struct arena *arena)
{
	double sampled_ns = 0;

	list_each(function, &time->functions)
		sampled_ns += (double)function->ns;
	list_each(function, &time->functions) {
		struct compared_function *row = NULL;

		list_each(known, &picture->functions)
			row = strcmp(known->name, function->name) ? row : known;
		if (!row) {
			row = list_add(arena, &picture->functions);
			row->name = function->name;
		}
		row->samples[side] += function->samples;
		row->ns[side] += (double)function->ns / fmax(sampled_ns, 1) *
				 (double)time->ns[STATE_RUNNING] / (double)picture->count[side];
		picture->samples[side] += function->samples;
	}
}

static void add_side(struct call_picture *picture, int side, const struct call_time *time,
		     struct arena *arena)
{
	uint64_t left[CALL_TERMS];

	if (!picture->count[side])
		return;
	memcpy(left, time->ns, sizeof(left));
	picture->ns[side] = (double)call_time_total(time) / (double)picture->count[side];
	for (int list = 0; list < 2; list++) {
		list_each(wait, list ? &time->interrupts : &time->waits) {
			int term = list ? CALL_INTERRUPTED : wait->state;
			uint64_t ns = MIN(wait->ns, left[term]);

			left[term] -= ns;
			add_cause(picture, side, term, wait, ns, arena);
		}
	}
	for (int term = 0; term < CALL_TERMS; term++)
		add_cause(picture, side, term, NULL, left[term], arena);
	add_functions(picture, side, time, arena);
}

static int greatest_cause_first(const void *a, const void *b)
{
	return COMPARE(call_excess(((const struct call_cause *)b)->ns),
		       call_excess(((const struct call_cause *)a)->ns));
}

static int greatest_function_first(const void *a, const void *b)
{
	return COMPARE(call_excess(((const struct compared_function *)b)->ns),
		       call_excess(((const struct compared_function *)a)->ns));
}

static int slowest_first(const void *a, const void *b)
{
	return COMPARE((*(const struct slow_call *const *)b)->duration_ns,
		       (*(const struct slow_call *const *)a)->duration_ns);
}

static void finish(struct call_picture *picture)
{
	list_sort(&picture->causes, greatest_cause_first);
	list_sort(&picture->functions, greatest_function_first);
	list_sort(&picture->calls, slowest_first);
	list_each(cause, &picture->causes)
		picture->excess_ns += fmax(0, call_excess(cause->ns));
}

static bool is_within(struct call_range range, uint64_t from_ns)
{
	return from_ns >= range.first_ns && from_ns <= range.last_ns;
}

/* The usual calls are those of the median's band and the two beside it, that are not slow. */
struct call_picture call_picture_of(const struct call_accounts *accounts, struct call_range range,
				    struct arena *arena)
{
	const struct call_band *usual = usual_band(accounts);
	struct call_picture picture = { range };
	struct call_time times[CALLS_SIDES] = { 0 };

	if (!usual)
		return picture;
	if (!range.is_chosen)
		picture.range = default_range(accounts, usual);
	list_each(band, &accounts->bands) {
		int side = is_within(picture.range, band->from_ns) ? CALLS_SLOW : CALLS_USUAL;

		if (side == CALLS_USUAL &&
		    (usual->from_ns >= picture.range.first_ns ||
		     band->from_ns < usual->from_ns / 2 || band->from_ns / 2 > usual->from_ns))
			continue;
		picture.count[side] += band->count;
		call_time_add(&times[side], &band->time, arena);
		if (side == CALLS_SLOW && band->has_example)
			*list_add(arena, &picture.calls) = &band->example;
	}
	list_each(call, &accounts->slowest)
		if (is_within(picture.range, call_band_start(call->duration_ns)))
			*list_add(arena, &picture.calls) = call;
	for (int side = 0; side < CALLS_SIDES; side++)
		add_side(&picture, side, &times[side], arena);
	finish(&picture);
	return picture;
}

struct call_picture call_picture_of_one(const struct slow_call *call, struct arena *arena)
{
	struct call_picture picture = { .count[CALLS_SLOW] = 1 };

	add_side(&picture, CALLS_SLOW, &call->time, arena);
	finish(&picture);
	return picture;
}
