#include "collect/waits/programs.h"

#include <errno.h>

#include "base/file.h"

#include "waits.skel.h"

#define THREAD_STATES_MIN 32768
#define THREAD_STATES_MAX (1 << 22)

const char *wait_programs_missing(const struct kernel *kernel)
{
	static const char *const hooks[] = { "sched_switch",	    "sched_waking",
					     "sched_wakeup",	    "sched_wakeup_new",
					     "sched_migrate_task",  "irq_handler_entry",
					     "irq_handler_exit",    "hrtimer_expire_entry",
					     "hrtimer_expire_exit", "softirq_entry" };

	for (size_t i = 0; i < COUNT_OF(hooks); i++)
		if (!loader_has_tracepoint(&kernel->loader, hooks[i]))
			return hooks[i];
	return NULL;
}

/* Sets do not fill evenly, so there is room for three times the threads. */
static struct wait_limits limits_for(const struct kernel *kernel, int max_tasks)
{
	long cpus = kernel->machine.cpu_limit;
	long thread_states = max_tasks ? 3L * max_tasks
				       : MAX(THREAD_STATES_MIN, 3 * machine_threads()) + 32 * cpus;

	thread_states = ROUND_UP(MIN(thread_states, THREAD_STATES_MAX), 64);
	return (struct wait_limits){ .thread_sets = (uint32_t)thread_states / SLOT_WAYS,
				     .row_sets = (uint32_t)thread_states / SLOT_WAYS,
				     .quota_sets = (uint32_t)(4096 + 256 * cpus) / SLOT_WAYS,
				     .shards = (uint32_t)MIN(cpus, HIST_SHARDS) };
}

static void size_maps(const struct wait_programs *programs)
{
	const __typeof__(programs->skeleton->maps) *maps = &programs->skeleton->maps;
	const struct wait_limits *limits = &programs->limits;

	bpf_map__set_max_entries(maps->thread_tags, limits->thread_sets);
	bpf_map__set_max_entries(maps->thread_states, slots_in(limits->thread_sets));
	bpf_map__set_max_entries(maps->touched, slots_in(limits->thread_sets) / 64 * 2);
	bpf_map__set_max_entries(maps->row_tags, 2 * limits->row_sets);
	bpf_map__set_max_entries(maps->wait_rows, 2 * slots_in(limits->row_sets));
	bpf_map__set_max_entries(maps->delay_hists, limits->shards * 2 * DELAYS_KINDS);
	bpf_map__set_max_entries(maps->wait_cpus, programs->kernel->constants.cpu_limit);
	bpf_map__set_max_entries(maps->site_tags, SITE_SETS);
	bpf_map__set_max_entries(maps->sites, SITE_SLOTS);
	bpf_map__set_max_entries(maps->quota_tags, limits->quota_sets);
	bpf_map__set_max_entries(maps->quotas, slots_in(limits->quota_sets));
	bpf_map__set_max_entries(maps->quota_name_tags, QUOTA_NAME_SETS);
	bpf_map__set_max_entries(maps->quota_names, slots_in(QUOTA_NAME_SETS));
}

static bool map_memory(struct wait_programs *p)
{
	const __typeof__(p->skeleton->maps) *maps = &p->skeleton->maps;
	struct loader *loader = &p->loader;

	return (p->control = loader_map_memory(loader, maps->wait_control)) &&
	       (p->thread_tags = loader_map_memory(loader, maps->thread_tags)) &&
	       (p->thread_states = loader_map_memory(loader, maps->thread_states)) &&
	       (p->touched = loader_map_memory(loader, maps->touched)) &&
	       (p->row_tags = loader_map_memory(loader, maps->row_tags)) &&
	       (p->rows = loader_map_memory(loader, maps->wait_rows)) &&
	       (p->delays = loader_map_memory(loader, maps->delay_hists)) &&
	       (p->cpus = loader_map_memory(loader, maps->wait_cpus)) &&
	       (p->sites = loader_map_memory(loader, maps->sites)) &&
	       (p->quota_tags = loader_map_memory(loader, maps->quota_tags)) &&
	       (p->quotas = loader_map_memory(loader, maps->quotas)) &&
	       (p->name_tags = loader_map_memory(loader, maps->quota_name_tags)) &&
	       (p->names = loader_map_memory(loader, maps->quota_names));
}

int wait_programs_load(struct wait_programs *programs, struct kernel *kernel, int max_tasks)
{
	struct waits_bpf *skeleton = waits_bpf__open();

	if (!skeleton)
		return errno;
	*programs = (struct wait_programs){ .kernel = kernel,
					    .skeleton = skeleton,
					    .limits = limits_for(kernel, max_tasks) };
	skeleton->rodata->constants = kernel->constants;
	skeleton->rodata->wait_limits = programs->limits;
	kernel_share(kernel, skeleton->obj);
	size_maps(programs);

	int code = loader_load(skeleton->skeleton);

	return code ? code : map_memory(programs) ? 0 : ENOMEM;
}

static void take_nothing(void *context, const void *record)
{
}

/* The end of an interrupt is hooked before its start, so that none seems to last. */
int wait_programs_start(struct wait_programs *programs, int command_pid)
{
	const __typeof__(programs->skeleton->progs) *progs = &programs->skeleton->progs;
	struct bpf_program *const hooked[] = {
		progs->wait_irq_end, progs->wait_timer_end, progs->wait_irq,	progs->wait_softirq,
		progs->wait_waking,  progs->wait_migration, progs->wait_wakeup, progs->wait_birth,
		progs->wait_switch,  progs->wait_timer,
	};

	for (size_t i = 0; i < COUNT_OF(hooked); i++)
		if (!loader_keep(&programs->loader, hooked[i], bpf_program__attach(hooked[i])))
			return errno;
	programs->skeleton->bss->command_pid = command_pid ? command_pid : NONE;
	__atomic_store_n(&programs->skeleton->bss->attached, true, __ATOMIC_SEQ_CST);
	errno = EIO;
	loader_iterate(progs->first_look, 0, 1, take_nothing, NULL);
	if (!programs->skeleton->bss->looked_at) /* not even ourselves */
		return errno;
	programs->kernel->thread_states = programs->skeleton->obj;
	return 0;
}

void wait_programs_note_sites(const struct wait_programs *programs)
{
	loader_iterate(programs->skeleton->progs.note_sites, 0, 1, take_nothing, NULL);
}

void wait_programs_close(struct wait_programs *programs)
{
	if (programs->kernel)
		programs->kernel->thread_states = NULL;
	loader_free(&programs->loader);
	waits_bpf__destroy(programs->skeleton);
	*programs = (struct wait_programs){ 0 };
}

/* A program marks a record with the epoch before it changes it, so that is read afterwards. */
static bool changed_since_flip(const struct wait_programs *programs, const __u64 *epoch_seen)
{
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	return __atomic_load_n(epoch_seen, __ATOMIC_SEQ_CST) ==
	       programs->kernel->control->epoch + 1ULL;
}

struct interval wait_programs_interval(const struct wait_programs *programs,
				       const struct thread_state *thread_state)
{
	struct interval interval = thread_state->now;

	return changed_since_flip(programs, &thread_state->epoch_seen) ? thread_state->before
								       : interval;
}

bool wait_programs_lost_track(const struct wait_programs *programs,
			      const struct thread_state *thread_state,
			      const struct interval *interval)
{
	return loader_run(programs->skeleton->progs.ask_switches, thread_state->address, 0) &&
	       programs->skeleton->bss->switches_now != interval->switches &&
	       !changed_since_flip(programs, &thread_state->epoch_seen);
}

uint64_t wait_programs_quota_clock(const struct wait_programs *programs, uint32_t slot,
				   uint64_t flip_ns)
{
	const struct quota *quota = &programs->quotas[slot];
	uint64_t clock = quota_clock(quota, flip_ns);

	return changed_since_flip(programs, &quota->epoch_seen) ? quota->at_start_ns : clock;
}
