/* The guard on costly rates: before one starts, and for as long as it runs. */
#include "base/clock.h"
#include "base/parse.h"
#include "collect/live_state.h"

#define FIRST_CHECK_NS (250 * NS_PER_MS) /* after a screen's first picture */
#define CHECK_NS (5 * NS_PER_SEC)

static bool affordable(struct live *live, int hz, struct error *error)
{
	if (hz <= CHEAP_HZ)
		return true;
	live->sample_ns = cost_measure(&live->kernel, NULL);
	if (!cost_is_too_high(live->sample_ns, hz))
		return true;
	if (isnan(live->sample_ns))
		return fail_usage(error,
				  "the cost of a sample cannot be measured here, so %d Hz may take "
				  "too much of each sampled CPU",
				  hz);
	return fail_usage(error, "%d Hz would take about %.0f%% of each sampled CPU", hz,
			  cost_pct(live->sample_ns, hz));
}

struct sampler *live_open_sampler(struct live *live, struct source source, const struct plan *plan,
				  bool force, bool *needs_force, struct error *error)
{
	struct sampler *sampler = sampler_open(&live->kernel, source, &plan->sampled, error);
	bool agreed = source.hz == live->agreed_hz;

	if (!sampler || !source_interrupts(source.name))
		return sampler;
	if (!force && !agreed && !affordable(live, source.hz, error)) {
		*needs_force = true;
		sampler_close(sampler);
		return NULL;
	}
	live->forced = force || (agreed && live->forced);
	live->agreed_hz = source.hz;
	live->next_cost_check = clock_now() + FIRST_CHECK_NS;
	return sampler;
}

static void lower_rate(struct live *live)
{
	struct source source = live->sampler->source;
	struct error *notice = &live->kernel.trouble, why;
	int hz = cost_safe_hz(live->sample_ns);

	if (isnan(live->sample_ns))
		fail(notice, "the cost of %d Hz cannot be measured", source.hz);
	else
		fail(notice, "%d Hz took about %.0f%% of each sampled CPU", source.hz,
		     cost_pct(live->sample_ns, source.hz));

	struct error cause = *notice;

	fail(notice, "%.200s, so the rate is lowered to %d Hz; --force keeps such a rate",
	     cause.text, hz);
	live->agreed_hz = source.hz = hz;
	if (live_change_source(live, source, &why))
		return;
	fail(notice, "%.200s, so sampling has stopped, as no lower rate would start: %.400s",
	     cause.text, why.text);
	live_change_source(live, (struct source){ SOURCE_NONE, NONE }, &why);
}

/* Two readings in a row, so that one bad moment does not cost the rate. */
static bool proves_too_costly(struct live *live)
{
	for (int readings = 0; readings < 2; readings++) {
		live->sample_ns = cost_measure(&live->kernel, live->sampler);
		if (!cost_is_too_high(live->sample_ns, live->sampler->source.hz))
			return false;
	}
	return true;
}

uint64_t live_guard_step(struct live *live)
{
	struct source source = live->sampler->source;

	if (!source_interrupts(source.name))
		return NEVER;
	if (clock_now() < live->next_cost_check)
		return live->next_cost_check;

	/* A cheap rate is measured once, and again only if that leaves a doubt. */
	bool guarded = !live->forced && source.hz > HZ_MIN;
	bool watched = guarded && source.hz > CHEAP_HZ;

	live->next_cost_check = watched ? clock_now() + CHECK_NS : NEVER;
	if (!watched && isnan(live->sample_ns))
		live->sample_ns = cost_measure(&live->kernel, NULL);
	if ((watched || (guarded && cost_is_too_high(live->sample_ns, source.hz))) &&
	    proves_too_costly(live))
		lower_rate(live);
	return live->next_cost_check;
}
