#include "report/why/advice.h"

static const char *const of_kind[FINDING_KINDS] = {
	[FINDING_CPU] = "Make that code cheaper, call it less often, or spread it over more CPUs.",
	[FINDING_CONTENTION] = "Run fewer tasks at once, or lower the rival's priority or weight.",
	[FINDING_QUOTA] = "Raise the cgroup's cpu.max, or CPUQuota= or the container's CPU limit.",
	[FINDING_LOCK] = "Move that work out from under the lock, or split the lock.",
	[FINDING_DISK] = "Limit that load with io.max or ionice, or move it to another disk.",
	[FINDING_MEMORY] = "Look for what it keeps and never frees; a cache needs a limit.",
	[FINDING_RECLAIM] = "Add memory, or make the largest process smaller.",
	[FINDING_FORKS] = "Do the work in one process, or keep a pool of workers.",
	[FINDING_INTERRUPTS] = "Move that interrupt to another CPU, or have it come less often.",
	[FINDING_STEAL] =
		"The host is overbooked or caps this guest: move it, or reserve its CPUs.",
	[FINDING_HUNG] = "Check the device or server that it waits for, and the kernel's log.",
	[FINDING_DROPS] = "Give the recorder a larger buffer, or have it record less.",
	[FINDING_DISAGREE] = "Go by sampletop's samples here, and not by /proc/stat.",
};

static const char *const of_form[] = {
	[FORM_DEADLOCK] = "Take these locks in one order everywhere. Only a restart ends it now.",
	[FORM_WAKER] = "The time goes at the other end, or on the way there: look there.",
	[FORM_OVERFLOWS] = "Accept sooner, or raise the backlog and net.core.somaxconn.",
	[FORM_RETRANSMITS] = "Look for loss on that path, and for a receiver that cannot keep up.",
	[FORM_KILL] = "Raise that limit, or find what grows with --stacks-of memory.",
	[FORM_IPIS] = "Change mappings less often, or keep that process on fewer CPUs.",
};

const char *finding_advice(const struct finding *finding, struct arena *arena)
{
	const struct grounds *grounds = finding_grounds(finding);

	if (grounds->is_cut_short)
		return arena_printf(arena,
				    "The filter leaves out what that one waits for. Ask about it "
				    "with --why -p %d.",
				    finding->culprit.pid);
	if (of_form[grounds->form])
		return of_form[grounds->form];
	if (finding->kind == FINDING_CONTENTION && grounds->idle_cpus >= 0.5)
		return "Let them use the idle CPUs: check their affinity with taskset, and "
		       "cpusets.";
	if (finding->kind == FINDING_DISK && finding->victim.pid == finding->culprit.pid)
		return "Have it read or sync less, or in larger pieces, or use a faster disk.";
	if (finding->kind == FINDING_RECLAIM && grounds->thing)
		return "Raise the cgroup's memory.max or memory.high, or make it use less.";
	if (finding->kind == FINDING_HUNG && grounds->wait->kind == BLOCK_STOPPED)
		return "Let it go on with SIGCONT, or detach its debugger.";
	if (finding->kind == FINDING_LOCK && grounds->wait->lock.kind == LOCK_GIL)
		return "Move that work to another process, or to code that releases the GIL.";
	if (finding->kind == FINDING_LOCK && grounds->wait->lock.kind == LOCK_KERNEL)
		return "That lock is the kernel's: have its holder do less, or keep the two off "
		       "the same file or mapping.";
	/* The stacks of holders cost something at each switch, so they come on after a finding. */
	if (finding->kind == FINDING_LOCK && finding->culprit.name && !finding->culprit.function)
		return "Do less under the lock, or split it. --stacks-of holder shows what is done "
		       "there.";
	return of_kind[finding->kind];
}
