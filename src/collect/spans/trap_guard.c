#include "collect/spans/trap_guard.h"

void trap_guard_open(struct trap_guard *guard, int cpus, uint64_t now)
{
	*guard = (struct trap_guard){ .looked_ns = now };
	while (cpus--)
		*list_add(NULL, &guard->cpus) = (struct trap_account){ 0 };
}

void trap_guard_close(struct trap_guard *guard)
{
	free(guard->cpus.v);
	*guard = (struct trap_guard){ 0 };
}

bool trap_guard_objects(struct trap_guard *guard, const struct trap_costs *costs, uint64_t now,
			struct sentence *cause)
{
	uint64_t passed = MAX(now - guard->looked_ns, 1);

	guard->looked_ns = now;
	list_each(account, &guard->cpus) {
		struct trap_costs seen = costs[account - guard->cpus.v];
		uint64_t spent = MIN(seen.ns - account->ns, passed),
			 hits = seen.hits - account->hits;
		uint64_t debt = account->debt_ns + spent;

		*account = (struct trap_account){ seen.hits, seen.ns,
						  debt - MIN(debt, passed / TRAPS_SHARE) };
		if (account->debt_ns <= TRAPS_BURST_NS)
			continue;
		*cause = text_sentence(
			"its probes were hit %s times a second, which took about %.0f%% of a CPU; "
			"time a function that is called less often, or give --force",
			brief_count((double)hits * 1e9 / (double)passed).s,
			100 * (double)spent / (double)passed);
		return true;
	}
	return false;
}
