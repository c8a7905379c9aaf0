#include "collect/memory/fault_timing.h"

#include "base/clock.h"
#include "collect/tasks/memory.h"
#include "feed/aids.h"

#define LOOK_NS (500 * NS_PER_MS) /* and not once a frame, which may be as long as the run */
#define NOTABLE_FAULTS 3	  /* between two looks; fewer cost little even on a slow disk */
#define KEPT_NS (10 * NS_PER_SEC)

void fault_timing_count(struct fault_timing *timing, uint64_t major_faults)
{
	uint64_t added = major_faults == UNKNOWN || timing->major_faults > major_faults
				 ? 0
				 : major_faults - timing->major_faults;

	timing->major_faults = major_faults;
	timing->since_look += added;
	timing->untimed += timing->is_off ? added : 0;
}

uint64_t fault_timing_step(struct fault_timing *timing, struct stalls *stalls,
			   const struct settings *settings)
{
	bool is_optional = settings->for_why & AID(MEMORY);
	uint64_t now = clock_now();

	if (!is_optional && !timing->is_off)
		return NEVER;
	if (is_optional && now < timing->next_look)
		return timing->next_look;
	fault_timing_count(timing, memory_read_paging().major_faults);
	if (timing->since_look >= NOTABLE_FAULTS || timing->major_faults == UNKNOWN)
		timing->needed_until = now + KEPT_NS;
	timing->since_look = 0;

	bool is_off = is_optional && now >= timing->needed_until;

	if (is_off != timing->is_off)
		stalls_time_faults(stalls, !is_off);
	timing->is_off = is_off;
	return timing->next_look = now + LOOK_NS;
}
