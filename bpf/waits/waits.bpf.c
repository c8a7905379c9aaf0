/*
 * Follows each thread from running to runnable to blocked, by the scheduler's events. All of these
 * come with a run queue's lock held, so nothing here takes a lock.
 */
#include "bpf/common/filter.bpf.h"
#include "bpf/common/meter.bpf.h"
#include "bpf/common/no_locks.bpf.h"
#include "bpf/waits/quotas.bpf.h"
#include "bpf/waits/wait_looks.bpf.h"

#define LAG_MAX_NS 50000 /* by which the scheduler's clock may be behind an event */

MAPPED_ARRAY(touched, __u64); /* a bit for each waiter that has had an event; by word and bank */

__u32 attached; /* all hooks are. Until then, one would see a half of what the others miss */

/* Runs the action with `scope` and `moment`. No time counts past the flip that is under way. */
#define AT_MOMENT(action)                                                                       \
	do {                                                                                    \
		struct scope scope;                                                             \
		if (!attached || !scope_enter(&scope))                                          \
			break;                                                                  \
		struct moment moment = { .now = bpf_ktime_get_ns(),                             \
					 .start_ns = scope.settings->start_ns,                  \
					 .epoch_seen = scope.epoch + 1ULL,                      \
					 .bank = scope.bank,                                    \
					 .cpu = scope.cpu,                                      \
					 .counting = scope.settings->waits };                   \
		__u64 end = *(volatile __u64 *)&scope.control->bank[~scope.epoch & 1].start_ns; \
		if (end > moment.start_ns && end < moment.now)                                  \
			moment.now = end;                                                       \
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
static __noinline void touch(struct waiter *waiter, const struct moment *moment,
			     struct task_struct *task)
{
	__u64 *word = element(&touched, waiter->slot / 64 * 2 + moment->bank);

	waiter->before = waiter->now;
	(void)__sync_lock_test_and_set(&waiter->epoch_seen, moment->epoch_seen);
	describe(waiter, task, moment->bank);
	if (word)
		__sync_fetch_and_or(word, 1ULL << waiter->slot % 64);
}

/* NULL, and counted, if the table is full. */
static __always_inline struct waiter *waiter_at(int slot, const struct moment *moment,
						struct task_struct *task)
{
	struct waiter *waiter = element(&waiters, slot);

	if (!waiter) {
		count_full(moment, FULL_WAITERS);
		return NULL;
	}
	waiter->slot = slot;
	if (waiter->epoch_seen != moment->epoch_seen)
		touch(waiter, moment, task);
	return waiter;
}

static __always_inline void begin_spell(struct waiter *waiter, __u64 doing)
{
	waiter->now.doing.word = doing;
	waiter->now.began_ns = waiter->now.since_ns;
	waiter->now.woken = false;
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
	cpu->waiter = slot;
}

static __always_inline void begin_running(struct waiter *waiter, const struct moment *moment)
{
	if (!waiter)
		return;
	if (is_blocked(waiter->now.doing.state))
		count_unseen(); /* its wake-up */
	settle(waiter, moment);
	begin_spell(waiter, DOING_RUNNING);
	waiter->now.stack = 0;
}

/*
 * The current task is not the one that we last saw arrive: we have only just begun, or the kernel
 * has skipped a program. The scheduler's count of its run time says when it came.
 */
__noinline int catch_up(const struct moment *moment)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct control *shared = element(&control, 0);

	if (!moment || !shared)
		return 0;

	struct wait_cpu *cpu = element(&wait_cpus, moment->cpu);
	int slot = task->pid ? waiter_slot(bpf_get_current_task(), true) : NO_SLOT;
	struct waiter *waiter = task->pid ? waiter_at(slot, moment, task) : NULL;
	struct moment then = *moment;

	if (!cpu)
		return 0;
	if (cpu->task)
		count_unseen();
	if (waiter && waiter->now.doing.state > DOING_RUNNING) {
		then.now -= earlier(task->se.sum_exec_runtime - waiter->runtime_ns, then.now);
		then.now = later(then.now, later(waiter->now.since_ns, then.start_ns));
	}
	if (waiter && waiter->now.doing.state != DOING_RUNNING)
		begin_running(waiter, &then);
	note_holder(shared, cpu, task, slot + 1, cpu->task ? then.now : 0);
	return 0;
}

static __always_inline void bury(const struct waiter *waiter)
{
	struct slot_set *set = element(&waiter_tags, waiter->slot / SLOT_WAYS);

	/* Another task may get its address at once. */
	if (set)
		set->tag[waiter->slot % SLOT_WAYS] = TAG_OF_THE_DEAD;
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
 * often that adds up, so a spell is given the length that /proc/PID/schedstat counts for it.
 */
static __always_inline __u64 end_by_scheduler(const struct waiter *waiter,
					      const struct moment *moment, struct task_struct *task,
					      bool arriving)
{
	if (!HAS_SCHEDULER_CLOCK ||
	    waiter->now.doing.state != (arriving ? DOING_RUNNABLE : DOING_RUNNING))
		return moment->now;

	__u64 began = arriving ? task->sched_info.last_queued : task->sched_info.last_arrival;
	__u64 end = waiter->now.since_ns + (scheduler_clock() - began);

	return earlier(later(end, later(moment->now - LAG_MAX_NS, moment->start_ns)), moment->now);
}

/* Sets the moment back to when the task left. */
static __always_inline void depart(__u64 *ctx, struct moment *moment, struct wait_cpu *cpu)
{
	struct task_struct *task = (void *)ctx[1];
	struct waiter *waiter = waiter_at((int)cpu->waiter - 1, moment, task);
	__u64 quotas_above = quotas_of(moment, task);
	bool preempted = ctx[0];

	if (!waiter)
		return;

	union doing doing = { .word = DOING_RUNNABLE };

	if (!preempted)
		doing = doing_of(task);
	if (doing.on == ON_SITE) {
		bpf_get_stack(ctx, &cpu->scratch, sizeof(cpu->scratch), 0);
		doing.which = enter_site(&cpu->scratch);
		if ((int)doing.which == NO_SLOT)
			count_full(moment, FULL_WAITS);
	}
	/* It has called exec, or has named itself. */
	if (waiter->self.name[0] != *(__u64 *)&task->comm[0] ||
	    waiter->self.name[1] != *(__u64 *)&task->comm[8])
		describe(waiter, task, moment->bank);
	cpu->holders[cpu->newest % HOLDERS].who = waiter->self;
	moment->now = end_by_scheduler(waiter, moment, task, false);
	settle(waiter, moment);
	begin_spell(waiter, doing.word);
	waiter->runtime_ns = task->se.sum_exec_runtime;
	waiter->now.switches = task->nvcsw + task->nivcsw;
	waiter->now.cpu = moment->cpu;
	join_quotas(&waiter->now, quotas_above);
	if (doing.state == DOING_DEAD)
		bury(waiter);
}

/* Returns the task's slot. */
static __always_inline int arrive(struct task_struct *task, struct moment *moment,
				  struct wait_cpu *cpu)
{
	int slot = waiter_slot(address_of(task, cpu), true);
	struct waiter *waiter = waiter_at(slot, moment, task);

	quotas_of(moment, task);
	if (!waiter)
		return slot;
	if (waiter->now.woken)
		count_delay(waiter, moment);
	moment->now = end_by_scheduler(waiter, moment, task, true);
	begin_running(waiter, moment);
	return slot;
}

static __always_inline void switch_tasks(__u64 *ctx, const struct scope *scope,
					 struct moment *moment)
{
	struct task_struct *prev = (void *)ctx[1], *next = (void *)ctx[2];
	struct wait_cpu *cpu = element(&wait_cpus, moment->cpu);
	__u64 now = moment->now;

	if (!cpu)
		return;
	cpu->interrupt = 0;
	if (cpu->task != (__u64)prev)
		catch_up(moment);
	if (prev->pid)
		depart(ctx, moment, cpu);

	__u64 left = moment->now;

	if (!prev->pid || !next->pid)
		cpu->idle_until_ns = next->pid ? now : ~0ULL;
	moment->now = now;
	note_holder(scope->control, cpu, next, next->pid ? arrive(next, moment, cpu) + 1 : 0, left);
}

PROGRAM("tp_btf/sched_switch", wait_switch, AT_MOMENT(switch_tasks(ctx, &scope, &moment)))

/* This comes in the waker's own context, which the wake-up itself need not. */
HOOK("raw_tp/sched_waking", wait_waking)
{
	struct waiter *waiter = element(&waiters, waiter_slot(ctx[0], false));

	if (waiter)
		name_waker(&waiter->waker);
}

static __always_inline void wake(const struct moment *moment, struct task_struct *task)
{
	struct wait_cpu *cpu = element(&wait_cpus, moment->cpu);

	/* A task can be woken before it has gone to sleep, and then no lock need be held. */
	if (!cpu || task->on_cpu)
		return;

	struct waiter *waiter = waiter_at(waiter_slot(address_of(task, cpu), true), moment, task);

	if (!waiter)
		return;

	__u32 state = waiter->now.doing.state, switches = task->nvcsw + task->nivcsw;

	/* It was preempted on its way to sleep. */
	if (state == DOING_RUNNABLE && switches == waiter->now.switches)
		return;
	if (state == DOING_RUNNING || state == DOING_RUNNABLE) {
		count_unseen(); /* its leaving, so nothing is known of the time since */
		waiter->now.doing.word = DOING_UNKNOWN;
	}
	settle(waiter, moment);
	begin_spell(waiter, DOING_RUNNABLE);
	waiter->waker = (struct party){};
	waiter->now.woken = true;
	waiter->now.cpu = task->thread_info.cpu;
	waiter->now.switches = switches;
	join_quotas(&waiter->now, quotas_of(moment, task));
}

PROGRAM("tp_btf/sched_wakeup", wait_wakeup, AT_MOMENT(wake(&moment, (void *)ctx[0])))
PROGRAM("tp_btf/sched_wakeup_new", wait_birth, AT_MOMENT(wake(&moment, (void *)ctx[0])))

/* Another CPU has other rivals, and its own queues under the quotas. */
static __always_inline void migrate(const struct moment *moment, int slot, struct task_struct *task,
				    __u32 cpu)
{
	struct waiter *waiter = waiter_at(slot, moment, task);

	if (!waiter)
		return;
	quotas_of(moment, task);
	settle(waiter, moment);
	waiter->now.cpu = cpu;
	join_quotas(&waiter->now, quotas_elsewhere(&waiter->now, cpu));
}

HOOK("tp_btf/sched_migrate_task", wait_migration)
{
	int slot = waiter_slot(as_number((void *)ctx[0]), false);
	const struct waiter *waiter = element(&waiters, slot);

	if (waiter && waiter->now.doing.state == DOING_RUNNABLE)
		AT_MOMENT(migrate(&moment, slot, (void *)ctx[0], ctx[1]));
}

static __always_inline struct wait_cpu *own_cpu(void)
{
	return element(&wait_cpus, bpf_get_smp_processor_id());
}

static __always_inline void note_interrupt(struct wait_cpu *cpu, __u64 interrupt)
{
	if (cpu)
		cpu->interrupt = interrupt;
}

PROGRAM("raw_tp/irq_handler_entry", wait_irq,
	note_interrupt(own_cpu(), (__u64)BPF_CORE_READ((struct irqaction *)ctx[1], name)))
PROGRAM("raw_tp/irq_handler_exit", wait_irq_end, note_interrupt(own_cpu(), 0))
PROGRAM("raw_tp/hrtimer_expire_exit", wait_timer_end, note_interrupt(own_cpu(), 0))

static __always_inline void look_again(const struct moment *moment, struct wait_cpu *cpu)
{
	if (cpu->task != bpf_get_current_task())
		catch_up(moment);
	for (int i = 0; i < WATCHED_QUOTAS; i++)
		recheck_quota(moment, &cpu->throttled[i]);
}

/* A task whose arrival was missed may never leave, and a queue never get its turn. Timers come. */
HOOK("raw_tp/hrtimer_expire_entry", wait_timer)
{
	struct cpu_state *state = this_cpu();
	struct wait_cpu *cpu = own_cpu();

	if (!cpu || !state || (in_softirq(state) && !state->in_irq))
		return;
	cpu->interrupt = IN_TIMER;

	__u32 watched = 0;

	for (int i = 0; i < WATCHED_QUOTAS; i++)
		watched |= cpu->throttled[i];
	if (watched || cpu->task != bpf_get_current_task())
		AT_MOMENT(look_again(&moment, cpu));
}

HOOK("raw_tp/softirq_entry", wait_softirq)
{
	struct wait_cpu *cpu = own_cpu();

	if (cpu)
		cpu->softirq = ctx[0];
}
