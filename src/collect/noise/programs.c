#include "collect/noise/programs.h"

#include <errno.h>

#include "noise.skel.h"

#define DISTURBANCES_MAX 16384

#define VECTOR(name, program, is_optional)                 \
	{ name "_exit", "noise_vector_end", is_optional }, \
	{                                                  \
		name "_entry", program, is_optional        \
	}

const struct object_hook noise_hooks[] = {
	{ "sched_switch", "noise_switch" },
	{ "sched_migrate_task", "noise_migration" },
	{ "irq_handler_exit", "noise_irq_end" },
	{ "irq_handler_entry", "noise_irq" },
	{ "hrtimer_expire_exit", "noise_timer_end" },
	{ "hrtimer_expire_entry", "noise_timer" },
	{ "softirq_exit", "noise_softirq_end" },
	{ "softirq_entry", "noise_softirq" },
	{ "workqueue_execute_end", "noise_work_end" },
	{ "workqueue_execute_start", "noise_work" },
	{ "csd_function_exit", "noise_call_end", .optional = true },
	{ "csd_function_entry", "noise_call", .optional = true },
#ifdef __x86_64__
	{ "tlb_flush", "noise_flush", .optional = true, .fallback = true },
	{ "nmi_handler", "noise_nmi", .optional = true },
	VECTOR("local_timer", "noise_local_timer", false),
	VECTOR("reschedule", "noise_resched", true),
	VECTOR("call_function", "noise_call_ipi", true),
	VECTOR("call_function_single", "noise_call_ipi", true),
	VECTOR("irq_work", "noise_irq_work", true),
	VECTOR("x86_platform_ipi", "noise_vector", true),
	VECTOR("thermal_apic", "noise_vector", true),
	VECTOR("threshold_apic", "noise_vector", true),
	VECTOR("deferred_error_apic", "noise_vector", true),
	VECTOR("error_apic", "noise_vector", true),
	VECTOR("spurious_apic", "noise_vector", true),
#else
	{ "ipi_entry", "noise_reason", .optional = true },
#endif
	{ 0 },
};

static struct noise_limits limits_for(uint32_t cpus)
{
	const char *asked = getenv("SAMPLETOP_DISTURBANCES");
	long disturbances = asked ? strtol(asked, NULL, 10) : 0;

	return (struct noise_limits){ .row_sets = (2048 + 32 * cpus) / SLOT_WAYS,
				      .parking_sets = (4096 + 32 * cpus) / SLOT_WAYS,
				      .disturbances = (uint32_t)CLAMP(disturbances, WORST_KEPT,
								      DISTURBANCES_MAX) };
}

int noise_programs_load(struct noise_programs *p, struct kernel *kernel)
{
	uint32_t cpus = kernel->constants.cpu_limit;

	if (!(p->skeleton = OBJECT_OPEN(p->object, kernel, noise)))
		return errno;
	p->skeleton->rodata->noise_limits = p->limits = limits_for(cpus);
	object_keep_only(p->object, noise_hooks); /* which leaves out the other architecture's */

	const __typeof__(p->skeleton->maps) *maps = &p->skeleton->maps;
	uint32_t row_sets = 2 * ROW_TABLES * p->limits.row_sets;

	return object_load(p->object,
			   OBJECT_MAPS({ maps->noise_cpus, cpus, &p->cpus },
				       { maps->noise_banks, cpus * 2, &p->banks },
				       { maps->victims, cpus * VICTIMS, &p->victims },
				       { maps->source_tags, row_sets, &p->tags },
				       { maps->source_rows, slots_in(row_sets), &p->rows },
				       { maps->worst_disturbances,
					 cpus * 2 * 2 * p->limits.disturbances, &p->disturbances },
				       { maps->parking_tags, p->limits.parking_sets },
				       { maps->parking, slots_in(p->limits.parking_sets) }));
}

int noise_programs_start(struct noise_programs *programs)
{
	int code = object_attach(programs->object, noise_hooks);

	__atomic_store_n(&programs->skeleton->bss->attached, !code, __ATOMIC_SEQ_CST);
	return code;
}

void noise_programs_follow(const struct noise_programs *programs, struct subject subject)
{
	programs->skeleton->bss->subject_pid = subject.pid;
	programs->skeleton->bss->subject_tid = subject.tid;
}
