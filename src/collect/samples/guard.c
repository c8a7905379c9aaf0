#include "collect/samples/guard.h"

#include "base/clock.h"
#include "base/parse.h"
#include "collect/samples/cost.h"

#define FIRST_CHECK_NS (250 * NS_PER_MS) /* after a screen's first picture */
#define CHECK_NS (5 * NS_PER_SEC)
#define BUDGET_CHECK_NS (300 * NS_PER_SEC)

static bool affordable(struct guard *guard, struct kernel *kernel, int hz, struct error *error)
{
	if (hz <= CHEAP_HZ)
		return true;
	guard->sample_ns = cost_measure(kernel, NULL);
	if (!cost_is_too_high(guard->sample_ns, hz))
		return true;
	if (isnan(guard->sample_ns))
		return fail_usage(error,
				  "the cost of a sample cannot be measured here, so %d Hz may take "
				  "too much of each sampled CPU",
				  hz);
	return fail_usage(error, "%d Hz would take about %.0f%% of each sampled CPU", hz,
			  cost_pct(guard->sample_ns, hz));
}

/* A budget is stricter than the guard, and only needs to be told the cost. */
static bool price_budget(struct guard *guard, struct sampler *sampler)
{
	double sample_ns = cost_measure(sampler->kernel, NULL);

	if (!isnan(sample_ns))
		guard->sample_ns = sample_ns;
	sampler->sample_ns = guard->sample_ns;
	if (isnan(guard->sample_ns))
		return false;

	/* A wrong cost could do harm only at a high rate, and there it is watched as closely as
	 * any. */
	bool watched = budget_hz(sampler->budget, guard->sample_ns, sampler->source.hz) > CHEAP_HZ;

	guard->next_check = clock_now() + (watched ? CHECK_NS : BUDGET_CHECK_NS);
	return true;
}

bool guard_admits(struct guard *guard, struct sampler *sampler, bool force, struct error *error)
{
	struct source source = sampler->source;
	bool agreed = source.hz == guard->agreed_hz;

	if (!source_interrupts(source.name)) {
		guard->next_check = NEVER;
		return true;
	}
	if (sampler->budget > 0)
		return price_budget(guard, sampler) ||
		       fail(error, "the cost of a sample cannot be measured here, so no budget can "
				   "be kept; give a low rate with -F in its place");
	if (!force && !agreed && !affordable(guard, sampler->kernel, source.hz, error))
		return false;
	guard->forced = force || (agreed && guard->forced);
	guard->agreed_hz = source.hz;
	guard->next_check = clock_now() + FIRST_CHECK_NS;
	return true;
}

/* Two readings in a row, so that one bad moment does not cost the rate. */
static bool proves_too_costly(struct guard *guard, const struct sampler *sampler)
{
	for (int readings = 0; readings < 2; readings++) {
		guard->sample_ns = cost_measure(sampler->kernel, sampler);
		if (!cost_is_too_high(guard->sample_ns, sampler->source.hz))
			return false;
	}
	return true;
}

bool guard_objects(struct guard *guard, struct sampler *sampler, struct sentence *cause)
{
	int hz = sampler->source.hz;

	if (clock_now() < guard->next_check)
		return false;
	if (sampler->budget > 0) {
		price_budget(guard, sampler);
		return false;
	}

	/* A cheap rate is measured once, and again only if that leaves a doubt. */
	bool guarded = !guard->forced && hz > HZ_MIN;
	bool watched = guarded && hz > CHEAP_HZ;

	guard->next_check = watched ? clock_now() + CHECK_NS : NEVER;
	if (!watched && isnan(guard->sample_ns))
		guard->sample_ns = cost_measure(sampler->kernel, NULL);

	bool doubtful = watched || (guarded && cost_is_too_high(guard->sample_ns, hz));

	if (!doubtful || !proves_too_costly(guard, sampler))
		return false;
	if (isnan(guard->sample_ns))
		*cause = text_sentence("the cost of %d Hz cannot be measured", hz);
	else
		*cause = text_sentence("%d Hz took about %.0f%% of each sampled CPU", hz,
				       cost_pct(guard->sample_ns, hz));
	return true;
}
