#include "collect/waits/quotas.h"

struct quota_mark *quotas_open(const struct wait_programs *programs)
{
	return xcalloc(slots_in(programs->limits.quota_sets), sizeof(struct quota_mark));
}

/* As in the programs, the quota that has throttled it for longest counts. */
struct wait_row quotas_throttled(const struct wait_programs *programs, struct quota_mark *marks,
				 const struct interval *interval, uint64_t from, uint64_t end,
				 uint64_t *let_go)
{
	struct wait_row row = { .reason.doing.state = DOING_THROTTLED };

	*let_go = from;
	for (int level = 0; level < QUOTA_LEVELS; level++) {
		uint32_t slot = interval->quotas[level] - 1;

		if (slot >= slots_in(programs->limits.quota_sets))
			continue;

		uint64_t first = interval->quota_clocks[level],
			 base = MAX(first, marks[slot].clock);
		uint64_t clock = MAX(wait_programs_quota_clock(programs, slot, end), base);
		uint64_t ns = MIN(clock - base, end - from);

		marks[slot].held = true;
		if (ns <= row.ns)
			continue;
		row.reason.detail = programs->quotas[slot].cgroup;
		row.ns = ns;
		*let_go = quota_let_go(&programs->quotas[slot], from + ns, end);
		row.max_ns = MIN(clock - first, end - interval->since_ns);
	}
	return row;
}

void quotas_end_frame(struct wait_programs *programs, struct quota_mark *marks, uint64_t end)
{
	uint32_t slots = slots_in(programs->limits.quota_sets), used = 0;
	uint32_t epoch = programs->kernel->control->epoch;

	for (uint32_t slot = 0; slot < slots; slot++) {
		if (!programs->quota_tags[slot])
			continue;
		marks[slot].clock = wait_programs_quota_clock(programs, slot, end);
		used++;
	}
	for (uint32_t slot = 0; used && slot < slots; slot++) {
		struct quota *quota = &programs->quotas[slot];

		if (!programs->quota_tags[slot])
			continue;
		if (used > slots / 4 && !marks[slot].held && quota->epoch_used < epoch) {
			memset(quota, 0, sizeof(*quota));
			marks[slot].clock = 0;
			__atomic_store_n(&programs->quota_tags[slot], 0, __ATOMIC_SEQ_CST);
		}
		marks[slot].held = false;
	}
}
