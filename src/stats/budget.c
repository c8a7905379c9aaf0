#include "stats/budget.h"

#include "stats/shares.h"

#define AWAKE_FROM_PCT 3
#define QUIET_LOOKS 3 /* in a row before it dozes, since each change is two calls to that CPU */

/* The aim leaves room for jitter's shortest period, and for a cost that has since gone up. */
int budget_hz(double budget_pct, double sample_ns, int most_hz)
{
	return (int)CLAMP((1 - JITTER_SPREAD) * budget_pct * 1e7 / sample_ns, 1, most_hz);
}

bool budget_needs_change(int hz, int wanted_hz)
{
	return wanted_hz < 0.9 * hz || wanted_hz > 1.25 * hz;
}

uint64_t budget_dozing_period(struct random *random)
{
	return (uint64_t)((0.97 + 0.06 * random_unit(random)) * NS_PER_SEC / DOZING_HZ);
}

/* It goes by the scheduler's account alone. To go by the samples would bias them. */
bool budget_lets_doze(struct wakefulness *wakefulness, uint64_t busy_ns, uint64_t ns)
{
	if (100 * busy_ns >= AWAKE_FROM_PCT * ns)
		wakefulness->quiet_looks_needed = QUIET_LOOKS;
	else if (wakefulness->quiet_looks_needed)
		wakefulness->quiet_looks_needed--;
	return !wakefulness->quiet_looks_needed;
}
