#include "collect/noise/programs.h"

#include <errno.h>

#include "noise.skel.h"

#define DISTURBANCES_MAX 16384

/* Where a program is attached. One with a `fallback` is needed only if the hook before is absent.
 */
struct noise_hook {
	const char *name, *program;
	bool optional, fallback;
};

#define VECTOR(name, program, is_optional)                 \
	{ name "_exit", "noise_vector_end", is_optional }, \
	{                                                  \
		name "_entry", program, is_optional        \
	}

static const struct noise_hook hooks[] = {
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
};

const char *noise_programs_missing(const struct kernel *kernel)
{
	for (const struct noise_hook *hook = hooks; hook < hooks + COUNT_OF(hooks); hook++)
		if (!hook->optional && !loader_has_tracepoint(&kernel->loader, hook->name))
			return hook->name;
	return NULL;
}

static struct bpf_program *program_of(const struct noise_programs *programs,
				      const struct noise_hook *hook)
{
	return bpf_object__find_program_by_name(programs->skeleton->obj, hook->program);
}

static struct noise_limits limits_for(uint32_t cpus)
{
	const char *asked = getenv("SAMPLETOP_DISTURBANCES");
	long disturbances = asked ? strtol(asked, NULL, 10) : 0;

	return (struct noise_limits){ .row_sets = (2048 + 32 * cpus) / SLOT_WAYS,
				      .parking_sets = (4096 + 32 * cpus) / SLOT_WAYS,
				      .disturbances = (uint32_t)CLAMP(disturbances, WORST_KEPT,
								      DISTURBANCES_MAX) };
}

static void size_maps(const struct noise_programs *programs, uint32_t cpus)
{
	const __typeof__(programs->skeleton->maps) *maps = &programs->skeleton->maps;
	const struct noise_limits *limits = &programs->limits;

	bpf_map__set_max_entries(maps->noise_cpus, cpus);
	bpf_map__set_max_entries(maps->noise_banks, cpus * 2);
	bpf_map__set_max_entries(maps->victims, cpus * VICTIMS);
	bpf_map__set_max_entries(maps->source_tags, 2 * ROW_TABLES * limits->row_sets);
	bpf_map__set_max_entries(maps->source_rows, 2 * ROW_TABLES * limits->row_sets * SLOT_WAYS);
	bpf_map__set_max_entries(maps->worst_disturbances, cpus * 2 * 2 * limits->disturbances);
	bpf_map__set_max_entries(maps->parking_tags, limits->parking_sets);
	bpf_map__set_max_entries(maps->parking, limits->parking_sets * SLOT_WAYS);
}

static bool map_memory(struct noise_programs *p)
{
	const __typeof__(p->skeleton->maps) *maps = &p->skeleton->maps;

	return (p->cpus = loader_map_memory(&p->loader, maps->noise_cpus)) &&
	       (p->victims = loader_map_memory(&p->loader, maps->victims)) &&
	       (p->banks = loader_map_memory(&p->loader, maps->noise_banks)) &&
	       (p->tags = loader_map_memory(&p->loader, maps->source_tags)) &&
	       (p->rows = loader_map_memory(&p->loader, maps->source_rows)) &&
	       (p->disturbances = loader_map_memory(&p->loader, maps->worst_disturbances));
}

int noise_programs_load(struct noise_programs *programs, const struct kernel *kernel)
{
	struct noise_bpf *skeleton = noise_bpf__open();

	if (!skeleton)
		return errno;
	*programs = (struct noise_programs){ .skeleton = skeleton,
					     .avoids_irq_work = kernel->loader.irq_work_loops,
					     .limits = limits_for(kernel->constants.cpu_limit) };
	skeleton->rodata->constants = kernel->constants;
	skeleton->rodata->noise_limits = programs->limits;
	kernel_share(kernel, skeleton->obj);
	size_maps(programs, kernel->constants.cpu_limit);
	loader_drop_all(skeleton->obj); /* those of the other architecture stay so */
	for (const struct noise_hook *hook = hooks; hook < hooks + COUNT_OF(hooks); hook++)
		bpf_program__set_autoload(program_of(programs, hook), true);

	int code = loader_load(skeleton->skeleton);

	return code ? code : map_memory(programs) ? 0 : ENOMEM;
}

/* One with types is bound to its hook at the load; the others are told theirs. */
static bool attach(struct noise_programs *programs, const struct noise_hook *hook)
{
	struct bpf_program *program = program_of(programs, hook);

	errno = ENOENT;
	return !loader_hides(hook->name) &&
	       !(programs->avoids_irq_work && !strncmp(hook->name, "irq_work_", 9)) &&
	       loader_keep(&programs->loader, program,
			   bpf_program__type(program) == BPF_PROG_TYPE_TRACING
				   ? bpf_program__attach(program)
				   : bpf_program__attach_raw_tracepoint(program, hook->name));
}

int noise_programs_start(struct noise_programs *programs)
{
	bool attached = false;

	for (const struct noise_hook *hook = hooks; hook < hooks + COUNT_OF(hooks); hook++) {
		if (hook->fallback && attached)
			continue;
		attached = attach(programs, hook);
		if (!attached && !(hook->optional && errno == ENOENT))
			return errno;
	}
	__atomic_store_n(&programs->skeleton->bss->attached, true, __ATOMIC_SEQ_CST);
	return 0;
}

void noise_programs_follow(const struct noise_programs *programs, struct subject subject)
{
	programs->skeleton->bss->subject_pid = subject.pid;
	programs->skeleton->bss->subject_tid = subject.tid;
}

void noise_programs_close(struct noise_programs *programs)
{
	loader_free(&programs->loader);
	noise_bpf__destroy(programs->skeleton);
	*programs = (struct noise_programs){ 0 };
}
