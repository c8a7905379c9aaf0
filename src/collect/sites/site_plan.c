#include "collect/sites/site_plan.h"

#include <unistd.h>

struct probe_site *site_plan_add(struct site_plan *plan, uint64_t address, uint64_t offset,
				 uint32_t roles)
{
	struct probe_plan *probes = &plan->probes;
	uint32_t place = 0;

	while (place < probes->site_count && probes->sites[place].address != address)
		place++;
	if (place == PROBE_SITES_MAX)
		return NULL;
	probes->site_count += place == probes->site_count;
	probes->sites[place].address = address;
	probes->sites[place].roles |= roles;
	plan->offsets[place] = offset;
	return &probes->sites[place];
}

bool site_plan_read(struct site_plan *plan, int fd)
{
	if (pread(fd, plan, sizeof(*plan), 0) != sizeof(*plan))
		return false;
	plan->note.text[SENTENCE_SIZE - 1] = plan->refusal.text[SENTENCE_SIZE - 1] = 0;
	plan->only_running.text[SENTENCE_SIZE - 1] = 0;
	return plan->refusal.text[0] ||
	       (plan->probes.site_count && plan->probes.site_count <= PROBE_SITES_MAX &&
		plan->probes.body_count <= PROBED_BODIES_MAX);
}
