#include "collect/plan.h"

/* Also respells the list, as frames have it. No list means every CPU. */
static bool parse_cpus(struct cpuset *set, const char **list, const char *what, struct plan *plan,
		       const struct machine *machine, struct error *error)
{
	char text[CPUSET_TEXT_MAX];
	struct error why;

	if (*list && !cpuset_parse_among(set, *list, &machine->present, &why))
		return fail_usage(error, "%s: %s", what, why.text);
	*list = cpuset_count(set)
			? arena_strdup(&plan->arena, cpuset_format(set, text, sizeof(text)))
			: NULL;
	for (int cpu = 0; !*list && cpu < machine->cpu_limit; cpu++)
		cpuset_add(set, cpu);
	return true;
}

bool plan_make(struct plan *plan, const struct settings *settings, const struct machine *machine,
	       struct error *error)
{
	struct settings *own = &plan->settings;

	*plan = (struct plan){ .settings = *settings };
	if (!parse_cpus(&plan->streamed, &own->cpus, "--cpu", plan, machine, error) ||
	    !parse_cpus(&plan->from, &own->from, "--from", plan, machine, error) ||
	    !parse_cpus(&plan->to, &own->to, "--to", plan, machine, error)) {
		arena_free(&plan->arena);
		return false;
	}
	cpuset_each(cpu, &plan->streamed)
		if (own->cpus || !cpuset_has(&machine->isolated, cpu))
			cpuset_add(&plan->sampled, cpu);
	return true;
}

void plan_arm(const struct plan *plan, struct kernel *kernel)
{
	static const uint32_t samplers[] = {
		[SOURCE_JITTER] = SAMPLER_TIMER, [SOURCE_CLOCK] = SAMPLER_TIMER,
		[SOURCE_TICK] = SAMPLER_TICK,	 [SOURCE_CYCLES] = SAMPLER_CYCLES,
		[SOURCE_NONE] = SAMPLER_OFF,
	};
	const struct settings *settings = &plan->settings;
	unsigned bank = !kernel_bank(kernel);
	int source = plan->source.name;

	kernel->control->bank[bank] = (struct bank_settings){
		.sampler = samplers[source],
		.record_kinds = settings->stream ? settings->kinds : 0,
		.reasons = settings->reasons,
		.hide_entries = settings->from && !settings->to,
		.waits = !settings->waits				    ? COUNTING_NOTHING
			 : settings_gather_stacks(settings, STACKS_OF_WAIT) ? COUNTING_STACKS
									    : COUNTING_WAITS,
		.noise = settings->noise,
		.io = settings->io,
		.memory = settings->memory,
		.explains = settings->explain,
		.follows_holders = settings_gather_stacks(settings, STACKS_OF_HOLDER),
	};
	for (int cpu = 0; cpu < kernel->machine.cpu_limit; cpu++) {
		bool blind = source == SOURCE_NONE ||
			     (source == SOURCE_TICK && cpuset_has(&kernel->machine.nohz_full, cpu));

		kernel->states[cpu].flags[bank] =
			(cpuset_has(&plan->sampled, cpu) && !blind ? CPU_SAMPLED : 0U) |
			(cpuset_has(&plan->streamed, cpu) ? CPU_STREAMED : 0U) |
			(cpuset_has(&plan->from, cpu) ? CPU_FROM : 0U) |
			(cpuset_has(&plan->to, cpu) ? CPU_TO : 0U) |
			(cpuset_has(&kernel->machine.isolated, cpu) ? CPU_ISOLATED : 0U);
	}
}
