/*
 * Spans take no lock, so no hook can make them deadlock. What is left is the kernel's own code
 * around a program, which ends in rcu_read_unlock(). With preemptible RCU, and most of all during
 * an expedited grace period, that has work to do, and the work can lead back to the same hook:
 *
 * - At once, as when it raises a softirq (CVE-2026-45957). A tracepoint's program is safe, as its
 *   rcu_read_unlock() lies inside the kernel's guard against recursion wherever the fix is
 *   missing. An fentry's lies outside that guard, and the stack overflows before any of our code
 *   could step in. So those few functions are refused.
 * - On the way out of every interrupt, where a nohz_full CPU tries to stop its tick
 *   (CVE-2025-39744, fixed in Linux 6.17).
 *
 * sampletop's own hooks are tracepoints and IPI senders, and none is in the stopping of the tick.
 */
#include "collect/spans/hazards.h"

#include <fnmatch.h>

#include "feed/span_spec.h"

/*
 * What the kernel itself calls on its way into or out of an fentry program, up to the point where
 * it notes that the work is done. Its own list lacks most of them, and binds no kprobe.
 */
static const char *const around_programs[] = {
	"__bpf_prog_e[nx]*",	 "__bpf_tramp_e[nx]*", "*migrate_disable",
	"*migrate_enable",	 "preempt_count_*",    "__rcu_read_*lock",
	"rcu_read_unlock_*",	 "rcu_unlock_*",       "rcu_preempt_deferred_qs_irqrestore*",
	"*raise_softirq_irqoff",
};

void hazards_check(struct kernel *kernel)
{
	const struct loader *loader = &kernel->loader;

	/* The fix for CVE-2025-39744 made this an int, and only preemptible RCU has the union. */
	kernel->rcu_unlock_can_loop =
		!strcmp(loader_member_type(loader, "rcu_data", "defer_qs_iw_pending"), "bool") &&
		*loader_member_type(loader, "task_struct", "rcu_read_unlock_special");
}

static bool allow_in_tick_stop(const struct kernel *kernel, const char *name, struct error *error)
{
	if (!kernel->rcu_unlock_can_loop || !cpuset_count(&kernel->machine.nohz_full) ||
	    strncmp(span_spec_bare(name), "tick_", 5) != 0)
		return true;
	return fail(error,
		    "a hook on %s can hang a nohz_full CPU of this kernel; boot one with the fix "
		    "for CVE-2025-39744",
		    name);
}

bool hazards_allow_tracepoint(const struct kernel *kernel, const char *name, struct error *error)
{
	return allow_in_tick_stop(kernel, name, error);
}

bool hazards_allow_function(const struct kernel *kernel, const char *name, struct error *error)
{
	for (size_t i = 0; i < COUNT_OF(around_programs); i++)
		if (!fnmatch(around_programs[i], name, 0))
			return fail(error,
				    "the kernel calls %s to run a probe, so a probe on it could "
				    "recurse without end; time one of its callers",
				    name);
	return allow_in_tick_stop(kernel, name, error);
}
