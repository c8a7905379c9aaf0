#include "collect/waits/reasons.h"

#include <fnmatch.h>
#include <limits.h>

#include "base/text.h"
#include "collect/symbols/kernel_symbols.h"
#include "collect/waits/calls.h"

#include "waits.skel.h"

#define CGROUPS_KEPT 16384

/* What a task blocks by, and not on: our own hook, the scheduler, and the kernel's locks. */
static const char *const machinery[] = { "bpf_*",
					 "__bpf_*",
					 "__traceiter_*",
					 "__switch_to*",
					 "*schedule",
					 "*schedule_[hiprt]*",
					 "*mutex_lock*",
					 "*rwsem_down_*",
					 "*down_read*",
					 "*down_write*",
					 "*wait_for_com*",
					 "bit_wait*",
					 "*_wait_on_bit*",
					 "rt_mutex_slowlock*",
					 "*rtlock_slowlock*",
					 "rt_spin_lock",
					 "usleep_range*",
					 "msleep*",
					 NULL };
static const char *const faults[] = { "*handle_mm_fault", "*_page_fault", "do_user_addr_fault",
				      "do_mem_abort", NULL };

static bool matches_any(const char *const *patterns, const char *name)
{
	for (; *patterns; patterns++)
		if (!fnmatch(*patterns, name, 0))
			return true;
	return false;
}

/* As in /proc/PID/wchan, unless a page fault has led there. */
static const char *name_site(struct reasons *reasons, struct kernel *kernel,
			     const struct site *site)
{
	const char *first = NULL;

	for (int i = 0; i < SITE_FRAMES && site->frames[i]; i++) {
		const char *full = kernel_symbol_in_full(kernel, site->frames[i] - 1);
		char name[KEPT_SYMBOL_MAX] = "";

		if (!full)
			continue;
		/* What follows a dot is the compiler's own, as in kthread.cold. */
		text_append(name, sizeof(name), "%.*s", (int)strcspn(full, "+."), full);
		if (matches_any(faults, name))
			return "page_fault";
		if (!first && !matches_any(machinery, name))
			first = arena_strdup(&reasons->arena, name);
	}
	return first;
}

static const char *name_restarted(const struct wait_programs *programs, union doing doing)
{
	uint64_t near = programs->skeleton->bss->some_restart;
	const char *function = kernel_symbol_in_full(
		programs->kernel, near + (uint64_t)(int32_t)(doing.which - (uint32_t)near));
	const char *name = function ? calls_restarted_name(function, doing.has_clock) : NULL;

	return name ? name : "restart_syscall";
}

static const char *or_number(struct reasons *reasons, const char *name, const char *kind,
			     uint32_t number)
{
	return name ? name : arena_printf(&reasons->arena, "%s_%u", kind, number);
}

static const char *name_call(struct reasons *reasons, const struct wait_programs *programs,
			     union doing doing)
{
	switch (doing.on) {
	case ON_SYSCALL:
		return or_number(reasons, calls_name(doing.which), "syscall", doing.which);
	case ON_COMPAT_SYSCALL:
		return or_number(reasons, calls_compat_name(doing.which), "compat_syscall",
				 doing.which);
	case ON_RESTART:
		return name_restarted(programs, doing);
	case ON_FREEZER:
		return "freezer";
	case ON_SIGNAL:
		return "do_signal_stop";
	case ON_TRACER:
		return "ptrace_stop";
	default:
		return doing.on == ON_SITE && doing.which < SITE_SLOTS
			       ? name_site(reasons, programs->kernel, &programs->sites[doing.which])
			       : NULL;
	}
}

const char *reasons_call(struct reasons *reasons, const struct wait_programs *programs,
			 union doing doing)
{
	doing = (union doing){ .on = doing.on, .has_clock = doing.has_clock, .which = doing.which };

	size_t known = reasons->calls.count;
	const char **name = map_get(&reasons->calls, &doing.word);

	if (reasons->calls.count > known)
		*name = name_call(reasons, programs, doing);
	return *name;
}

const char *reasons_cgroup(const struct reasons *reasons, uint64_t id)
{
	const char *const *path = map_find(&reasons->cgroups, &id);

	return path ? *path : NULL;
}

static const char *path_of(const struct quota_name *name, struct arena *arena)
{
	char path[PATH_MAX] = "";

	text_append(path, sizeof(path), "%s", name->cut ? "/..." : "");
	for (int depth = QUOTA_DEPTH; depth--;)
		if (name->folders[depth][0])
			text_append(path, sizeof(path), "/%.127s", name->folders[depth]);
	return arena_strdup(arena, path);
}

/* We keep the cgroups' names, so the kernel's table is emptied long before it is full. */
void reasons_refresh(struct reasons *reasons, struct wait_programs *programs)
{
	uint32_t slots = slots_in(QUOTA_NAME_SETS), used = 0;

	if (!reasons->calls.key_size || reasons->cgroups.count > CGROUPS_KEPT) {
		reasons_free(reasons);
		reasons->calls = reasons->cgroups = MAP_OF(uint64_t, const char *);
	}
	for (uint32_t slot = 0; slot < slots; slot++)
		used += !!programs->name_tags[slot];
	for (uint32_t slot = 0; used && slot < slots; slot++) {
		struct quota_name *name = &programs->names[slot];
		uint64_t id = programs->name_tags[slot];

		if (!id || !__atomic_load_n(&name->ready, __ATOMIC_SEQ_CST))
			continue;
		if (!reasons_cgroup(reasons, id))
			*(const char **)map_get(&reasons->cgroups, &id) =
				path_of(name, &reasons->arena);
		if (used > slots / 4) {
			memset(name, 0, sizeof(*name));
			__atomic_store_n(&programs->name_tags[slot], 0, __ATOMIC_SEQ_CST);
		}
	}
}

void reasons_free(struct reasons *reasons)
{
	map_clear(&reasons->calls);
	map_clear(&reasons->cgroups);
	arena_free(&reasons->arena);
}

/* The programs write 0 for an id that our namespace cannot see. */
struct thread thread_of(const struct party *party)
{
	struct thread thread = { party->pid > 0 ? party->pid : NONE,
				 party->tid > 0 ? party->tid : NONE };

	memcpy(thread.comm, party->name, COMM_SIZE - 1);
	return thread;
}

struct culprit culprit_of(const struct party *party)
{
	struct thread thread = thread_of(party);
	struct culprit culprit = { CULPRIT_TASK, thread.pid, thread.tid };

	if (!party->name[0])
		return NO_CULPRIT;
	if (party->pid == PARTY_IDLE)
		return (struct culprit){ CULPRIT_IDLE, 0, 0, "idle" };
	if (party->pid == PARTY_INTERRUPT)
		culprit.kind = CULPRIT_INTERRUPT;
	memcpy(culprit.name, party->name,
	       culprit.kind == CULPRIT_TASK ? COMM_SIZE - 1 : sizeof(culprit.name) - 1);
	return culprit;
}
