/*
 * Follows who has a lock while others wait for it. A hold begins when a thread blocks on the lock,
 * or when one that was woken for it runs. It ends when its holder wakes a waiter, which any release
 * does while there is one. So the holder is known also where the lock does not say.
 */
#pragma once

#include "bpf/waits/lock_owners.bpf.h"

#define CONTENTION_IS_NEW (1U << 31) /* beside the tracepoint's flags: it has not slept since */
#define SAME_RELEASE_NS 200000	     /* in which one release can wake many */

MAPPED_ARRAY(lock_tags, struct slot_set);

static __always_inline void describe_lock(struct lock *lock, const struct lock_search *search,
					  const struct thread_state *thread_state)
{
	void *mm = BPF_CORE_READ(task_of(thread_state), mm);

	lock->address = search->found.address;
	/* With PREEMPT_RT, the wait can be for the rt_mutex inside it. */
	lock->is_mmap_lock =
		lock->address - (__u64)mm - bpf_core_field_offset(struct mm_struct, mmap_lock) <
		bpf_core_field_size(struct mm_struct, mmap_lock);
	(void)__sync_lock_test_and_set(&lock->kind, search->found.kind);
}

static __always_inline void note_owner(struct lock *lock, const struct lock_search *search,
				       const struct thread_state *waiter, __u64 now)
{
	const struct thread_state *owner = element(&thread_states, search->owner - 1);
	struct control *shared = element(&control, 0);

	/* Nothing is seen of a lock while nobody waits for it. */
	if (!__sync_fetch_and_add(&lock->waiters, 1) || !lock->held_ns) {
		lock->held_ns = now;
		lock->owner = (struct party){};
	}
	if (owner)
		lock->owner = owner->self;
	else if (lock->owner.tid == waiter->self.tid)
		lock->owner = (struct party){};
	lock->is_inherited = false;
	lock->is_of_process = search->is_of_process;
	if (owner && shared && waiter->log)
		*explained_process(shared, owner->kernel_pid) = owner->kernel_pid;
}

/* Whatever events have been missed, a thread is taken off a lock's count once. */
static __always_inline struct lock *uncount_waiter(struct thread_state *thread_state)
{
	struct lock *lock =
		thread_state->counted_in
			? element(&locks,
				  __sync_lock_test_and_set(&thread_state->counted_in, 0) - 1)
			: NULL;

	if (lock)
		add(lock->waiters, -1);
	return lock;
}

/* Makes the thread a waiter of what the search has found. Returns that lock's slot. */
__noinline int join_waiters(const struct lock_search *search, struct thread_state *thread_state,
			    const struct event_time *event_time)
{
	if (!search || !thread_state || !event_time || search->found.kind == LOCK_IS_NONE)
		return NO_SLOT;

	__u64 id = slot_mix(slot_mix(search->found.kind, search->key), search->found.address) | 1;
	int slot = slot_or_spill(&lock_tags, 0, wait_limits.lock_sets, id, true);
	struct lock *lock = element(&locks, slot);

	if (!lock) {
		count_full(event_time, FULL_WAITS);
		return NO_SLOT;
	}
	lock->id = id;
	lock->used_ns = event_time->now;
	lock->tid = thread_state->self.tid;
	if (search->file)
		lock->file = note_open_file(thread_state->address, search->file);
	if (!lock->kind)
		describe_lock(lock, search, thread_state);
	if (search->found.is_certain)
		lock->is_certain = true;
	uncount_waiter(thread_state);
	thread_state->counted_in = slot + 1;
	note_owner(lock, search, thread_state, thread_state->now.since_ns);
	thread_state->now.is_timed = search->futex.is_timed;
	thread_state->now.lock = slot + 1;
	return slot;
}

/* As the current thread blocks. */
static __always_inline void note_lock_wait(void *ctx, struct wait_cpu *cpu,
					   struct thread_state *thread_state,
					   const struct event_time *event_time)
{
	find_lock(&cpu->search, thread_state, true);
	thread_state->now.is_examined = may_read_memory(thread_state);

	struct lock *lock = element(&locks, join_waiters(&cpu->search, thread_state, event_time));

	if (!lock || lock->kind != LOCK_IS_KERNEL || lock->site)
		return;
	bpf_get_stack(ctx, &cpu->scratch, sizeof(cpu->scratch), 0);
	lock->site = enter_site(&cpu->scratch) + 1;
}

static __always_inline bool has_signal(struct task_struct *task)
{
	return (BPF_CORE_READ(task, pending.signal.sig[0]) |
		BPF_CORE_READ(task, signal, shared_pending.signal.sig[0])) &
	       ~BPF_CORE_READ(task, blocked.sig[0]);
}

/* Whether the current task, which is waking that waiter, does so as it lets go of the lock. */
__noinline int is_releasing(struct lock *lock, const struct thread_state *woken)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 word = 0;

	if (!lock || !woken || woken->waker.pid < 0)
		return false;
	if (lock->kind == LOCK_IS_KERNEL) {
		const struct thread_state *own =
			element(&thread_states, thread_slot(bpf_get_current_task(), false));

		/* One that comes to an rwsem wakes those before it, if it finds that free. */
		if (own && own->contended == lock->address)
			return false;
	}
	if (lock->kind > LOCK_IS_GIL)
		return !has_signal((void *)woken->address);
	if (SYSCALL_NUMBER((struct pt_regs *)bpf_task_pt_regs(task)) != FUTEX_SYSCALL ||
	    task->flags & PF_EXITING)
		return false;
	if (!lock->is_certain && task->tgid == woken->kernel_pid &&
	    !bpf_probe_read_user(&word, sizeof(word), (void *)lock->address) &&
	    futex_is_released(word))
		lock->is_certain = true;
	return true;
}

/* Waiters are woken in turn, so a hold that ended before this one's wait is nobody's any more. */
static __always_inline __u64 weight_of_hold(const struct hold *hold,
					    const struct thread_state *woken)
{
	return hold->until_ns > woken->now.since_ns ? hold->until_ns - hold->from_ns : 0;
}

/* Once the waker has been named. */
__noinline int note_release(struct thread_state *woken)
{
	struct lock *lock = woken ? element(&locks, woken->now.lock - 1) : NULL;

	if (!lock || !is_blocked(woken->now.doing.state) || !is_releasing(lock, woken))
		return 0;

	__u64 now = bpf_ktime_get_ns(), task = bpf_get_current_task();

	woken->is_released = true;
	if (!lock->held_ns || (lock->is_inherited && lock->releaser == task &&
			       now - lock->released_ns < SAME_RELEASE_NS))
		return 0;

	/* Of two, the one that says less gives way, so a long hold outlasts many short ones. */
	struct hold *hold = &lock->holds[lock->releases++ % (HOLDS / 2) * 2];

	if (weight_of_hold(hold + 1, woken) < weight_of_hold(hold, woken))
		hold++;
	hold->who = woken->waker;
	hold->free_ns = lock->released_ns ?: lock->held_ns;
	hold->from_ns = lock->held_ns;
	hold->until_ns = lock->released_ns = now;
	hold->was_owner = lock->owner.name[0] != 0;
	lock->releaser = task;
	lock->held_ns = 0;
	return 0;
}

/* Once its wait has been counted. A thread that a release has woken keeps the lock's slot. */
static __always_inline void leave_waiters(struct thread_state *thread_state, __u64 now)
{
	struct lock *lock = uncount_waiter(thread_state);

	if (lock) {
		lock->used_ns = now;
		if (!lock->first_stack)
			lock->first_stack = thread_state->now.stack;
	}
	if (!thread_state->is_released)
		thread_state->now.lock = 0;
	thread_state->is_released = false;
}

/* As such a thread comes to run. If it finds the lock taken, it blocks again, and is no owner. */
__noinline int inherit_lock(struct thread_state *thread_state)
{
	struct lock *lock = thread_state ? element(&locks, thread_state->now.lock - 1) : NULL;

	if (!lock)
		return 0;
	thread_state->now.lock = 0;
	if (lock->held_ns)
		return 0;
	lock->owner = thread_state->self;
	lock->is_inherited = true;
	lock->held_ns = later(thread_state->now.since_ns, lock->released_ns);
	return 0;
}

/* Both of these hooks also fire for every spinlock that is contended, in any context. */
static __always_inline struct thread_state *running_state(void)
{
	const struct wait_cpu *cpu = element(&wait_cpus, bpf_get_smp_processor_id());

	return cpu && cpu->task == bpf_get_current_task()
		       ? element(&thread_states, cpu->thread_state - 1)
		       : NULL;
}

/* With no flag it is a semaphore, which has no holder. */
HOOK("raw_tp/contention_begin", lock_begin)
{
	__u32 flags = ctx[1];
	struct thread_state *thread_state =
		flags & CONTENDS_MUTEX || (flags && !(flags & CONTENDS_SPINNING)) ? running_state()
										  : NULL;

	if (!thread_state)
		return;
	thread_state->contended = ctx[0];
	thread_state->contention = flags | CONTENTION_IS_NEW;
}

/*
 * As the thread leaves its CPU. The end of a contention can be missed, and its later sleeps would
 * then seem to be waits for that lock. A lock that a signal can end is slept on only at first.
 */
static __always_inline void doubt_contention(struct thread_state *thread_state)
{
	if (is_ordinary(thread_state->now.doing.state) &&
	    !(thread_state->contention & CONTENTION_IS_NEW))
		thread_state->contended = 0;
	if (is_blocked(thread_state->now.doing.state))
		thread_state->contention &= ~CONTENTION_IS_NEW;
}

HOOK("raw_tp/contention_end", lock_end)
{
	struct thread_state *thread_state = running_state();

	if (thread_state && thread_state->contended == ctx[0])
		thread_state->contended = 0;
}

/* What the collector gives the next two, and they give back. */
struct lock_search given_search;

/* Run by the collector, on the slot of a thread that was in a futex call before we looked. */
SEC("raw_tp") int ask_futex(__u64 *ctx)
{
	const struct thread_state *thread_state = element(&thread_states, ctx[0]);

	given_search.futex.address = 0;
	if (thread_state && may_read_memory(thread_state))
		read_arguments(&given_search, thread_state);
	return 0;
}

/* Likewise, with the futex's words if it is in one, and with its count of switches as it was. */
SEC("raw_tp") int adopt_lock_wait(__u64 *ctx)
{
	struct thread_state *thread_state = element(&thread_states, ctx[0]);
	struct event_time event_time = { .now = bpf_ktime_get_ns() };

	if (!thread_state || thread_state->now.switches != ctx[1] || thread_state->now.lock ||
	    !is_blocked(thread_state->now.doing.state))
		return 0;
	if (thread_state->now.doing.which == FUTEX_SYSCALL) {
		bool is_timed = given_search.futex.is_timed;

		begin_search(&given_search);
		given_search.futex.is_timed = is_timed;
		find_futex_lock(&given_search, thread_state, false);
	} else {
		find_lock(&given_search, thread_state, false);
	}
	join_waiters(&given_search, thread_state, &event_time);
	return 0;
}
