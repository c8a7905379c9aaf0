/* What a task is blocked on, and who is waking it. */
#pragma once

#include "bpf/common/arch.bpf.h"
#include "bpf/common/context.bpf.h"
#include "bpf/common/identity.bpf.h"
#include "bpf/common/task_state.bpf.h"
#include "bpf/waits/thread_states.bpf.h"

#define CLOCKS 4096 /* their ids are below this, and no pointer is */

MAPPED_ARRAY(wait_cpus, struct wait_cpu);
MAPPED_ARRAY(site_tags, struct slot_set);
MAPPED_ARRAY(sites, struct site);

__u64 some_restart; /* the whole address of any such function; all lie within 2 GB of it */

/* Returns its slot. Two that enter one site at once write the same. */
__noinline int enter_site(const struct site *site)
{
	__u64 tag = 1;

	if (!site || !site->frames[0])
		return NO_SLOT;
	for (int i = 0; i < SITE_FRAMES; i++)
		tag = slot_mix(tag, site->frames[i]);

	int slot = slot_of(&site_tags, 0, SITE_SETS, tag, true);
	struct site *kept = element(&sites, slot);

	if (kept && !kept->frames[0])
		*kept = *site;
	return slot;
}

/* Not inline, since on Linux 6.1 the switch's program has no stack to spare. */
static __noinline __u64 word_of_doing(struct task_struct *task)
{
	union doing doing = { .word = 0 };

	doing.state = state_of(task);
	if (!is_blocked(doing.state))
		return doing.word;
	/* The registers of a stopped task still name the call that the signal broke into. */
	if (doing.state == DOING_STOPPED) {
		doing.on = task->__state & TASK_TRACED	  ? ON_TRACER
			   : task->__state & TASK_STOPPED ? ON_SIGNAL
							  : ON_FREEZER;
		return doing.word;
	}

	struct pt_regs *regs = (void *)bpf_task_pt_regs(task);
	__s32 number = SYSCALL_NUMBER(regs);

	/* The kernel's own workers, also those inside a process, have no user stack. */
	if (task->flags & PF_KTHREAD || !regs->sp || number < 0) {
		doing.on = ON_SITE;
	} else if (number == (in_compat_syscall(task) ? 0 : RESTART_SYSCALL)) {
		__s64 first = FIRST_ARGUMENT(regs, in_compat_syscall(task));
		__u64 function = (__u64)BPF_CORE_READ(task, restart_block.fn);

		some_restart = function;
		doing.on = ON_RESTART;
		doing.which = function;
		doing.has_clock = first < CLOCKS;
	} else {
		doing.on = in_compat_syscall(task) ? ON_COMPAT_SYSCALL : ON_SYSCALL;
		doing.which = number;
	}
	return doing.word;
}

/* Of a task that has left its CPU. With ON_SITE, the caller has yet to find the site. */
static __always_inline union doing doing_of(struct task_struct *task)
{
	return (union doing){ .word = word_of_doing(task) };
}

static __always_inline void name_task(const struct control *shared, struct party *party,
				      struct task_struct *task)
{
	copy_comm(party->name, task);
	party->name[2] = 0;
	party->pid = task->pid ? viewer_pid(shared, task) : PARTY_IDLE;
	party->tid = viewer_tid(shared, task);
}

/* The idle task wakes nobody for its own sake. */
__noinline int name_waker(struct party *waker)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct control *shared = element(&control, 0);
	struct cpu_state *state = this_cpu();

	if (!waker || !shared || !state)
		return 0;
	if (!in_interrupt(state) && task->pid) {
		name_task(shared, waker, task);
		return 0;
	}
	*waker = (struct party){ .pid = PARTY_INTERRUPT };
	name_interrupt(state, waker->name, sizeof(waker->name));
	return 0;
}

/* Once the waker, which is exiting, has been named. */
__noinline int note_waker_ends(struct thread_state *woken)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct control *shared = element(&control, 0);

	if (!woken || !shared)
		return 0;
	woken->waker_ends = woken->waker.pid > 0 &&
			    (woken->waker.pid == woken->self.pid ||
			     other_pid(shared, FOLLOW(task, real_parent)) == woken->self.pid);
	return 0;
}
