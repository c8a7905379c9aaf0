/*
 * Follows each thread from running to runnable to blocked, by the scheduler's events. All of these
 * come with a run queue's lock held, so nothing here takes a lock.
 */
#define READS_USER_MEMORY /* the words of a futex, where wait_limits allows it */
#include "bpf/common/filter.bpf.h"
#include "bpf/common/meter.bpf.h"
#include "bpf/common/no_locks.bpf.h"
#include "bpf/waits/lock_holds.bpf.h"
#include "bpf/waits/quotas.bpf.h"
#include "bpf/waits/wait_looks.bpf.h"

#define LAG_MAX_NS 50000 /* by which the scheduler's clock may be behind an event */

MAPPED_ARRAY(touched,
	     __u64); /* a bit for each thread state that has had an event; by word and bank */

__u32 attached; /* all hooks are. Until then, one would see a half of what the others miss */

/* Runs the action with `scope` and `event_time`. No time counts past the flip that is under way. */
#define AT_EVENT(action)                                                                        \
	do {                                                                                    \
		struct scope scope;                                                             \
		if (!attached || !scope_enter(&scope))                                          \
			break;                                                                  \
		struct event_time event_time = { .now = bpf_ktime_get_ns(),                     \
						 .start_ns = scope.settings->start_ns,          \
						 .epoch_seen = scope.epoch + 1ULL,              \
						 .bank = scope.bank,                            \
						 .cpu = scope.cpu,                              \
						 .counting = scope.settings->waits,             \
						 .names_files = scope.settings->io,             \
						 .looks_closely =                               \
							 scope.settings->explains |             \
							 scope.settings->follows_holders };     \
		__u64 end = *(volatile __u64 *)&scope.control->bank[~scope.epoch & 1].start_ns; \
		if (end > event_time.start_ns && end < event_time.now)                          \
			event_time.now = end;                                                   \
		action;                                                                         \
		scope_leave(&scope);                                                            \
	} while (0)

/* As as_number(), at a fraction of the cost. Interrupts must be off. */
static __always_inline __u64 address_of(struct task_struct *task, volatile struct wait_cpu *cpu)
{
	cpu->address = (__u64)task;
	return cpu->address;
}

static __always_inline void count_unseen(void)
{
	struct wait_control *told = element(&wait_control, 0);

	if (told)
		add(told->unseen, 1);
}

/* Before a thread's first change in a bank, it keeps how it stood for the collector. */
static __noinline void touch(struct thread_state *thread_state, const struct event_time *event_time,
			     struct task_struct *task)
{
	__u64 *word = element(&touched, thread_state->slot / 64 * 2 + event_time->bank);

	thread_state->before = thread_state->now;
	(void)__sync_lock_test_and_set(&thread_state->epoch_seen, event_time->epoch_seen);
	describe(thread_state, task, event_time->bank);
	if (word)
		__sync_fetch_and_or(word, 1ULL << thread_state->slot % 64);
}

/* NULL, and counted, if the table is full. */
static __always_inline struct thread_state *state_at(int slot, const struct event_time *event_time,
						     struct task_struct *task)
{
	struct thread_state *thread_state = element(&thread_states, slot);

	if (!thread_state) {
		count_full(event_time, FULL_THREAD_STATES);
		return NULL;
	}
	thread_state->slot = slot;
	if (thread_state->epoch_seen != event_time->epoch_seen)
		touch(thread_state, event_time, task);
	return thread_state;
}

static __always_inline void begin_interval(struct thread_state *thread_state, __u64 doing)
{
	thread_state->now.doing.word = doing;
	thread_state->now.began_ns = thread_state->now.since_ns;
	thread_state->now.woken = false;
	thread_state->now.file = 0;
}

/* `slot` is 1 more than the task's, or 0. */
static __always_inline void note_holder(const struct control *shared, struct wait_cpu *cpu,
					struct task_struct *task, __u32 slot, __u64 now)
{
	struct cpu_holder *holder = &cpu->holders[(cpu->newest + 1) % HOLDERS];

	holder->since_ns = now;
	name_task(shared, &holder->who, task);
	cpu->newest++;
	cpu->task = (__u64)task;
	cpu->thread_state = slot;
}

static __always_inline void begin_running(struct thread_state *thread_state,
					  struct event_time *event_time)
{
	if (!thread_state)
		return;
	settle(thread_state, event_time);
	if (is_blocked(thread_state->now.doing.state))
		count_unseen(); /* its wake-up */
	if (thread_state->now.doing.state != DOING_RUNNABLE)
		leave_waiters(thread_state, event_time->now);
	if (thread_state->now.lock)
		inherit_lock(thread_state);
	begin_interval(thread_state, DOING_RUNNING);
	thread_state->now.stack = 0;
}

/* Returns the current task's slot, and sets the event time back to when that came to its CPU. */
__noinline int find_arrival(struct event_time *event_time)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (!event_time || !task->pid)
		return NO_SLOT;

	int slot = thread_slot(bpf_get_current_task(), true);
	const struct thread_state *thread_state = state_at(slot, event_time, task);
	__u64 now = event_time->now;

	if (thread_state && thread_state->now.doing.state > DOING_RUNNING)
		event_time->now = later(
			now - earlier(task->se.sum_exec_runtime - thread_state->runtime_ns, now),
			later(thread_state->now.since_ns, event_time->start_ns));
	return slot;
}

__noinline int note_arrival(const struct event_time *event_time, int slot)
{
	struct wait_cpu *cpu = event_time ? element(&wait_cpus, event_time->cpu) : NULL;
	struct thread_state *thread_state = element(&thread_states, slot);
	struct control *shared = element(&control, 0);

	if (!cpu || !shared)
		return 0;
	if (cpu->task)
		count_unseen();
	/* The hooks on locks have not known it. */
	if (thread_state)
		thread_state->contended = 0;
	note_holder(shared, cpu, bpf_get_current_task_btf(), slot + 1,
		    cpu->task ? event_time->now : 0);
	return 0;
}

/*
 * The current task is not the one that we last saw arrive: we have only just begun, or the kernel
 * has skipped a program. The scheduler's count of its run time says when it came.
 */
static __always_inline void catch_up(struct event_time *event_time)
{
	__u64 now = event_time->now;
	int slot = find_arrival(event_time);
	struct thread_state *thread_state = element(&thread_states, slot);

	if (thread_state && thread_state->now.doing.state != DOING_RUNNING)
		begin_running(thread_state, event_time);
	note_arrival(event_time, slot);
	event_time->now = now;
}

static __always_inline void bury(const struct thread_state *thread_state)
{
	struct slot_set *set = element(&thread_tags, thread_state->slot / SLOT_WAYS);

	/* Another task may get its address at once. */
	if (set)
		set->tag[thread_state->slot % SLOT_WAYS] = TAG_OF_THE_DEAD;
}

#define HAS_SCHEDULER_CLOCK                                       \
	(bpf_core_field_exists(struct sched_info, last_queued) && \
	 bpf_core_field_exists(struct cfs_rq, rq))

/* Of this CPU's queue. It is global so that the slow check of these loads comes once. */
__noinline __u64 scheduler_clock(void)
{
	return HAS_SCHEDULER_CLOCK ? bpf_get_current_task_btf()->se.cfs_rq->rq->clock : 0;
}

/*
 * The scheduler reads its clock a few microseconds before the tracepoint. For a task that switches
 * often that adds up, so an interval is given the length that /proc/PID/schedstat counts for it.
 */
static __always_inline __u64 end_by_scheduler(const struct thread_state *thread_state,
					      const struct event_time *event_time,
					      struct task_struct *task, bool arriving)
{
	if (!HAS_SCHEDULER_CLOCK ||
	    thread_state->now.doing.state != (arriving ? DOING_RUNNABLE : DOING_RUNNING))
		return event_time->now;

	__u64 began = arriving ? task->sched_info.last_queued : task->sched_info.last_arrival;
	__u64 end = thread_state->now.since_ns + (scheduler_clock() - began);

	return earlier(later(end, later(event_time->now - LAG_MAX_NS, event_time->start_ns)),
		       event_time->now);
}

/* Sets the event time back to when the task left. */
static __always_inline void depart(__u64 *ctx, struct event_time *event_time, struct wait_cpu *cpu)
{
	struct task_struct *task = (void *)ctx[1];
	struct thread_state *thread_state = state_at((int)cpu->thread_state - 1, event_time, task);
	__u64 quotas_above = quotas_of(event_time, task);
	bool preempted = ctx[0];

	if (!thread_state)
		return;

	union doing doing = { .word = DOING_RUNNABLE };

	if (!preempted)
		doing = doing_of(task);
	if (doing.on == ON_SITE) {
		bpf_get_stack(ctx, &cpu->scratch, sizeof(cpu->scratch), 0);
		doing.which = enter_site(&cpu->scratch);
		if ((int)doing.which == NO_SLOT)
			count_full(event_time, FULL_WAITS);
	}
	/* It has called exec, or has named itself. */
	if (thread_state->self.name[0] != *(__u64 *)&task->comm[0] ||
	    thread_state->self.name[1] != *(__u64 *)&task->comm[8])
		describe(thread_state, task, event_time->bank);
	cpu->holders[cpu->newest % HOLDERS].who = thread_state->self;
	event_time->now = end_by_scheduler(thread_state, event_time, task, false);
	settle(thread_state, event_time);
	begin_interval(thread_state, doing.word);
	thread_state->runtime_ns = task->se.sum_exec_runtime;
	thread_state->now.switches = task->nvcsw + task->nivcsw;
	thread_state->now.cpu = event_time->cpu;
	join_quotas(&thread_state->now, quotas_above);
	thread_state->now.lock = thread_state->now.is_examined = 0;
	if (thread_state->contended)
		doubt_contention(thread_state);
	if (event_time->names_files && thread_state->flags)
		thread_state->now.file = note_file_of_wait(thread_state);
	if (event_time->looks_closely)
		put_log_aside(thread_state);
	if (may_wait_for_lock(doing) || (thread_state->contended && is_blocked(doing.state)))
		note_lock_wait(ctx, cpu, thread_state, event_time);
	if (doing.state == DOING_DEAD)
		bury(thread_state);
}

/* Returns the task's slot. */
static __always_inline int arrive(struct task_struct *task, struct event_time *event_time,
				  struct wait_cpu *cpu)
{
	int slot = thread_slot(address_of(task, cpu), true);
	struct thread_state *thread_state = state_at(slot, event_time, task);

	quotas_of(event_time, task);
	if (!thread_state)
		return slot;
	if (thread_state->now.woken)
		count_delay(thread_state, event_time);
	event_time->now = end_by_scheduler(thread_state, event_time, task, true);
	begin_running(thread_state, event_time);
	return slot;
}

static __always_inline void switch_tasks(__u64 *ctx, const struct scope *scope,
					 struct event_time *event_time)
{
	struct task_struct *prev = (void *)ctx[1], *next = (void *)ctx[2];
	struct wait_cpu *cpu = element(&wait_cpus, event_time->cpu);
	__u64 now = event_time->now;

	if (!cpu)
		return;
	if (cpu->task != (__u64)prev)
		catch_up(event_time);
	if (prev->pid)
		depart(ctx, event_time, cpu);

	__u64 left = event_time->now;

	if (!prev->pid || !next->pid)
		cpu->idle_until_ns = next->pid ? now : ~0ULL;
	event_time->now = now;
	note_holder(scope->control, cpu, next, next->pid ? arrive(next, event_time, cpu) + 1 : 0,
		    left);
	take_up_log(scope->state, scope->settings->explains
					  ? element(&thread_states, cpu->thread_state - 1)
					  : NULL);
}

PROGRAM("tp_btf/sched_switch", wait_switch, AT_EVENT(switch_tasks(ctx, &scope, &event_time)))

/* This comes in the waker's own context, which the wake-up itself need not. */
HOOK("raw_tp/sched_waking", wait_waking)
{
	struct thread_state *thread_state = element(&thread_states, thread_slot(ctx[0], false));

	if (!thread_state)
		return;
	name_waker(&thread_state->waker);
	if (bpf_get_current_task_btf()->flags & PF_EXITING)
		note_waker_ends(thread_state);
	else
		thread_state->waker_ends = false;
	if (thread_state->now.lock)
		note_release(thread_state);
}

static __always_inline void wake(struct event_time *event_time, struct task_struct *task)
{
	struct wait_cpu *cpu = element(&wait_cpus, event_time->cpu);

	/* A task can be woken before it has gone to sleep, and then no lock need be held. */
	if (!cpu || task->on_cpu)
		return;

	struct thread_state *thread_state =
		state_at(thread_slot(address_of(task, cpu), true), event_time, task);

	if (!thread_state)
		return;

	__u32 state = thread_state->now.doing.state, switches = task->nvcsw + task->nivcsw;

	/* It was preempted on its way to sleep. */
	if (state == DOING_RUNNABLE && switches == thread_state->now.switches)
		return;
	if (state == DOING_RUNNING || state == DOING_RUNNABLE) {
		count_unseen(); /* its leaving, so nothing is known of the time since */
		thread_state->now.doing.word = DOING_UNKNOWN;
	}
	settle(thread_state, event_time);
	leave_waiters(thread_state, event_time->now);
	begin_interval(thread_state, DOING_RUNNABLE);
	thread_state->waker = (struct party){};
	thread_state->waker_ends = false;
	thread_state->now.woken = true;
	thread_state->now.cpu = task->thread_info.cpu;
	thread_state->now.switches = switches;
	join_quotas(&thread_state->now, quotas_of(event_time, task));
}

PROGRAM("tp_btf/sched_wakeup", wait_wakeup, AT_EVENT(wake(&event_time, (void *)ctx[0])))
PROGRAM("tp_btf/sched_wakeup_new", wait_birth, AT_EVENT(wake(&event_time, (void *)ctx[0])))

/* Another CPU has other rivals, and its own queues under the quotas. */
static __always_inline void migrate(struct event_time *event_time, int slot,
				    struct task_struct *task, __u32 cpu)
{
	struct thread_state *thread_state = state_at(slot, event_time, task);

	if (!thread_state)
		return;
	quotas_of(event_time, task);
	settle(thread_state, event_time);
	thread_state->now.cpu = cpu;
	join_quotas(&thread_state->now, quotas_elsewhere(event_time, &thread_state->now, cpu));
}

HOOK("tp_btf/sched_migrate_task", wait_migration)
{
	int slot = thread_slot(as_number((void *)ctx[0]), false);
	const struct thread_state *thread_state = element(&thread_states, slot);

	if (thread_state && thread_state->now.doing.state == DOING_RUNNABLE)
		AT_EVENT(migrate(&event_time, slot, (void *)ctx[0], ctx[1]));
}

static __always_inline void look_again(struct event_time *event_time, struct wait_cpu *cpu)
{
	if (cpu->task != bpf_get_current_task())
		catch_up(event_time);
	for (int i = 0; i < WATCHED_QUOTAS; i++)
		recheck_quota(event_time, &cpu->throttled[i]);
}

/* A task whose arrival was missed may never leave, and a queue never get its turn. Timers come. */
HOOK("raw_tp/hrtimer_expire_entry", wait_timer)
{
	struct cpu_state *state = this_cpu();
	struct wait_cpu *cpu = element(&wait_cpus, bpf_get_smp_processor_id());

	if (!cpu || !state || !state->in_timer)
		return;

	__u32 watched = 0;

	for (int i = 0; i < WATCHED_QUOTAS; i++)
		watched |= cpu->throttled[i];
	if (watched || cpu->task != bpf_get_current_task())
		AT_EVENT(look_again(&event_time, cpu));
}
