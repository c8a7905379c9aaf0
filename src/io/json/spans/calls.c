/* The accounts of a span's calls as JSON. */
#include "io/json/sections.h"

#define ROWS_READ_MAX 256 /* of any list here */

static void codec_interrupt(struct codec *c, const char *key, struct wait *row)
{
	OBJECT;

	if (o.in)
		*row = (struct wait){
			{ NONE, NONE }, STATE_RUNNING, NONE, .by = { CULPRIT_INTERRUPT, NONE, NONE }
		};
	codec_chars(&o, "irq", row->by.name, sizeof(row->by.name));
	FIELD(amount, row, count);
	FIELD(amount, row, ns);
}

static void codec_sampled(struct codec *c, const char *key, struct sampled_function *function)
{
	OBJECT;

	FIELD(some_text, function, name);
	FIELD(amount, function, samples);
	FIELD(amount, function, ns);
}

static void codec_time(struct codec o, struct call_time *time)
{
	static const char *const keys[CALL_TERMS] = { [STATE_RUNNING] = "running_ns",
						      [STATE_RUNNABLE] = "runnable_ns",
						      [STATE_THROTTLED] = "throttled_ns",
						      [STATE_BLOCKED] = "blocked_ns",
						      [CALL_INTERRUPTED] = "interrupted_ns" };

	for (int term = 0; term < CALL_TERMS; term++)
		codec_amount(&o, keys[term], &time->ns[term]);
	FIELD_LIST(time, waits, codec_wait);
	FIELD_LIST(time, interrupts, codec_interrupt);
	FIELD_LIST(time, functions, codec_sampled);
	codec_require(&o, "waits",
		      time->waits.n + time->interrupts.n + time->functions.n <= ROWS_READ_MAX,
		      "at most 256, with the interrupts and the functions");
}

static void codec_stretch(struct codec *c, const char *key, struct call_stretch *stretch)
{
	OBJECT;

	FIELD(amount, stretch, at_ns);
	FIELD(amount, stretch, ns);
	FIELD(name, stretch, state, state_names);
	codec_require(&o, "state", stretch->state > STATE_RUNNING,
		      "runnable, throttled or blocked");
}

static void codec_slow_call(struct codec *c, const char *key, struct slow_call *call)
{
	OBJECT;

	codec_thread(o, &call->thread);
	FIELD(instant, call, start_ns);
	codec_require(&o, "start_ns", call->start_ns != NO_TIME, "nanoseconds");
	FIELD(amount, call, duration_ns);
	codec_time(o, &call->time);
	FIELD(names, call, stack);
	FIELD(text, call, file);
	CODEC_LIST(&o, "timeline", &call->stretches, codec_stretch);
}

static void codec_band(struct codec *c, const char *key, struct call_band *band)
{
	OBJECT;

	FIELD(amount, band, from_ns);
	codec_require(&o, "from_ns", band->from_ns == call_band_start(band->from_ns),
		      "0 or a power of two");
	FIELD(amount, band, count);
	codec_time(o, &band->time);
	if (o.in)
		band->has_example = o.node && json_object_object_get(o.node, "example");
	if (band->has_example)
		FIELD(slow_call, band, example);
}

/* While calls are not explained, `slow_calls` is null and the others are left out. */
void codec_call_accounts(struct codec o, struct call_accounts *accounts)
{
	struct call_accounts unknown = { .slowest.unknown = true };

	if (!o.in && !accounts->known)
		accounts = &unknown;
	CODEC_LIST(&o, "slow_calls", &accounts->slowest, codec_slow_call);
	if (accounts->slowest.unknown) {
		*accounts = (struct call_accounts){ 0 };
		return;
	}
	FIELD_LIST(accounts, bands, codec_band);
	FIELD(amount, accounts, unexplained);
	codec_require(&o, "bands",
		      accounts->bands.n <= CALL_BANDS_MAX && accounts->slowest.n <= ROWS_READ_MAX,
		      "a list of at most 65, with at most 256 slow calls");
	if (o.in && !o.in->failed) {
		accounts->known = true;
		list_each(band, &accounts->bands)
			call_time_trim(&band->time);
	}
}
