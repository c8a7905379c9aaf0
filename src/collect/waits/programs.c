#include "collect/waits/programs.h"

#include <errno.h>

#include "base/file.h"
#include "collect/threads/tables.h"
#include "collect/waits/calls.h"

#include "waits.skel.h"

#define THREAD_STATES_MIN 32768
#define THREAD_STATES_MAX (1 << 22)

const struct object_hook wait_hooks[] = {
	{ "contention_end", "lock_end", .optional = true },
	{ "contention_begin", "lock_begin", .optional = true },
	{ "sched_waking", "wait_waking" },
	{ "sched_migrate_task", "wait_migration" },
	{ "sched_wakeup", "wait_wakeup" },
	{ "sched_wakeup_new", "wait_birth" },
	{ "sched_switch", "wait_switch" },
	{ "hrtimer_expire_entry", "wait_timer" },
	/* The hooks that are always on tell from these which interrupt has woken a task. */
	{ "irq_handler_entry" },
	{ "irq_handler_exit" },
	{ "hrtimer_expire_exit" },
	{ "softirq_entry" },
	{ 0 },
};

/* The tests keep to their own tasks on a machine that is not theirs alone. */
static uint32_t whose_memory(const struct kernel *kernel)
{
	if (!kernel_has(kernel, FEATURE_USER_STACKS))
		return READS_NOBODY;
	return kernel->constants.reads_chosen ? READS_CHOSEN : READS_ALL;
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
				     .shards = (uint32_t)MIN(cpus, HIST_SHARDS),
				     .lock_sets = (uint32_t)(64 + cpus),
				     .reads_futexes = whose_memory(kernel) };
}

int wait_programs_load(struct wait_programs *p, struct kernel *kernel, int max_tasks)
{
	*p = (struct wait_programs){ .kernel = kernel, .limits = limits_for(kernel, max_tasks) };
	if (!(p->skeleton = OBJECT_OPEN(p->object, kernel, waits)))
		return errno;
	for (uint32_t call = 0; call < 8 * sizeof(p->limits.descriptor_calls); call++)
		if (calls_take_descriptor(calls_name(call)))
			p->limits.descriptor_calls[call / 64] |= 1ULL << call % 64;
	p->skeleton->rodata->wait_limits = p->limits;
	thread_tables_share(p->object);

	const __typeof__(p->skeleton->maps) *maps = &p->skeleton->maps;
	uint32_t threads = slots_in(p->limits.thread_sets);

	return object_load(
		p->object,
		OBJECT_MAPS({ maps->wait_control, 1, &p->control },
			    { maps->thread_tags, p->limits.thread_sets, &p->thread_tags },
			    { maps->thread_states, threads, &p->thread_states },
			    { maps->touched, threads / 64 * 2, &p->touched },
			    { maps->row_tags, 2 * p->limits.row_sets, &p->row_tags },
			    { maps->wait_rows, 2 * slots_in(p->limits.row_sets), &p->rows },
			    { maps->delay_hists, p->limits.shards * 2 * DELAYS_KINDS, &p->delays },
			    { maps->wait_cpus, kernel->constants.cpu_limit, &p->cpus },
			    { maps->site_tags, SITE_SETS }, { maps->sites, SITE_SLOTS, &p->sites },
			    { maps->quota_tags, p->limits.quota_sets, &p->quota_tags },
			    { maps->quotas, slots_in(p->limits.quota_sets), &p->quotas },
			    { maps->threads_by_id, THREAD_IDS },
			    { maps->lock_tags, p->limits.lock_sets, &p->lock_tags },
			    { maps->locks, slots_in(p->limits.lock_sets), &p->locks },
			    { maps->log_tags, 0, &p->log_tags }, { maps->thread_logs, 0, &p->logs },
			    { maps->open_file_tags, 0, &p->file_tags },
			    { maps->open_files, 0, &p->files },
			    { maps->thread_events, 0, &p->events },
			    { maps->quota_name_tags, QUOTA_NAME_SETS, &p->name_tags },
			    { maps->quota_names, slots_in(QUOTA_NAME_SETS), &p->names }));
}

static void take_nothing(void *context, const void *record)
{
}

int wait_programs_start(struct wait_programs *programs, int command_pid)
{
	int code = object_attach(programs->object, wait_hooks);

	if (code)
		return code;
	programs->skeleton->bss->command_pid = command_pid ? command_pid : NONE;
	__atomic_store_n(&programs->skeleton->bss->attached, true, __ATOMIC_SEQ_CST);
	errno = EIO;
	loader_iterate(programs->skeleton->progs.first_look, 0, 1, take_nothing, NULL);
	if (!programs->skeleton->bss->looked_at) /* not even ourselves */
		return errno;
	programs->kernel->thread_states = programs->object;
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
	object_close(programs->object);
	*programs = (struct wait_programs){ 0 };
}

void wait_programs_forget_calls(const struct wait_programs *programs)
{
	struct kernel *kernel = programs->kernel;

	for (uint32_t slot = 0; slot < slots_in(LOG_SETS(kernel->constants.cpu_limit)); slot++) {
		if (programs->log_tags[slot])
			programs->log_tags[slot] = programs->logs[slot].task = 0;
	}
	for (int cpu = 0; cpu < kernel->machine.cpu_limit; cpu++)
		kernel->states[cpu].call.began_ns = 0;
	memset(kernel->control->explained_processes, 0,
	       sizeof(kernel->control->explained_processes));
}

bool wait_programs_may_read(const struct wait_programs *programs,
			    const struct thread_state *thread_state)
{
	return may_read_thread(programs->limits.reads_futexes, thread_state->flags,
			       programs->kernel->constants.filtering);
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

const struct lock *wait_programs_lock(const struct wait_programs *programs,
				      const struct interval *interval)
{
	uint32_t slot = interval->lock - 1;

	return slot < slots_in(programs->limits.lock_sets) && is_blocked(interval->doing.state) &&
			       programs->locks[slot].is_certain
		       ? &programs->locks[slot]
		       : NULL;
}

bool wait_programs_lost_track(const struct wait_programs *programs,
			      const struct thread_state *thread_state,
			      const struct interval *interval)
{
	return loader_run(programs->skeleton->progs.ask_switches, thread_state->address, 0) &&
	       programs->skeleton->bss->switches_now != interval->switches &&
	       !changed_since_flip(programs, &thread_state->epoch_seen);
}

uint64_t wait_programs_ask_file(const struct wait_programs *programs,
				struct thread_state *thread_state)
{
	if (!loader_run(programs->skeleton->progs.ask_file, thread_state->slot, 0) ||
	    changed_since_flip(programs, &thread_state->epoch_seen))
		return 0;
	return thread_state->now.file = programs->skeleton->bss->file_now;
}

uint64_t wait_programs_quota_clock(const struct wait_programs *programs, uint32_t slot,
				   uint64_t flip_ns)
{
	const struct quota *quota = &programs->quotas[slot];
	uint64_t clock = quota_clock(quota, flip_ns);

	return changed_since_flip(programs, &quota->epoch_seen) ? quota->at_start_ns : clock;
}
